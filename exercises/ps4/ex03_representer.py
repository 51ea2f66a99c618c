"""The representer theorem."""

from exercises._checks import compute_norm
from grader import Matrix, Vector, function, require_shape, verified, within, written


def _is_a_split(answer: tuple[Vector, Vector], Phi: Matrix, w: Vector) -> None:
    alpha, w_perp = answer
    require_shape(alpha, (len(Phi),), "alpha")
    require_shape(w_perp, w.shape, "w_perp")
    error = compute_norm(Phi.T @ alpha + w_perp - w)
    within(error, 1e-3 * compute_norm(w), "Phi.T @ alpha + w_perp is not w.", "not-a-sum")
    message = "w_perp is not orthogonal to every row of Phi."
    within(
        compute_norm(Phi @ w_perp),
        1e-3 * compute_norm(Phi) * compute_norm(w),
        message,
        "not-orthogonal",
    )


@function(compare=verified(_is_a_split), parts="alpha, w_perp")
def representer_split(Phi: Matrix, w: Vector) -> tuple[Vector, Vector]:
    r"""Return `(alpha, w_perp)`, of shapes (n,) and (d,), with $w = \Phi^\top \alpha + w_\perp$ and
    $\Phi w_\perp = 0$. `Phi` is (n, d), and its rows may be linearly dependent."""


ex3_proof = written(
    r"""Let $J(w) = f(w^\top \phi_1, \dots, w^\top \phi_N) + g(w^\top w)$, where $f$ is any function
    and $g$ is strictly increasing. Show that every minimiser of $J$ is a linear combination of
    $\phi_1, \dots, \phi_N$."""
)
