from exercises.ps4.ex16_matching import ex16_matching, ex16_reasons
from grader import mistake, rubric, solves

PANELS = "dbeac"  # the option that each panel of the figure is fitted with


@solves(ex16_matching)
def match_panels() -> list[str]:
    return list(PANELS)


@mistake(ex16_matching)
def penalties_swapped() -> str:
    """Look again at the two straight boundaries. What does C do to the number of support
    vectors?"""
    return PANELS.translate(str.maketrans("ab", "ba"))


@mistake(ex16_matching)
def widths_swapped() -> str:
    """Look again at the two Gaussian kernels. Which one reaches further from each point?"""
    return PANELS.translate(str.maketrans("de", "ed"))


rubric(
    ex16_reasons,
    r"""
    Panels 2 and 4 have straight boundaries, so they are the linear SVMs. A small $C$ makes slack
    cheap: the margin is wide, and many points are support vectors (panel 4, $C = 0.02$). A large
    $C$ leaves few (panel 2, $C = 20$).

    The kernel $u \cdot v + (u \cdot v)^2$ gives a quadratic $y$, so its boundary is a conic:
    the hyperbola of panel 5.

    With $\exp(-5\|u - v\|^2)$ each point's influence is short: nearly all are support vectors, and
    the boundary wraps closely round one class (panel 1). The wide kernel $\exp(-\|u - v\|^2 / 5)$
    gives a smooth curve, which is no conic, with few support vectors (panel 3).
    """,
    {
        "The linear SVMs are told apart by what C does to the margin or the support vectors": 1,
        "The quadratic kernel is recognised by the shape of its boundary": 1,
        "The Gaussian kernels are told apart by what their width does": 1,
    },
)
