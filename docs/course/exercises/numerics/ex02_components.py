"""Principal components."""

from grader import Matrix, function, up_to_sign


@function(compare=up_to_sign(any_order=True))
def principal_components(X: Matrix, k: int) -> Matrix:
    """Return the `k` leading principal directions of the rows of `X`, as unit rows in any order."""
