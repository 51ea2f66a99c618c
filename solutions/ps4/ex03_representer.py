import numpy as np

from exercises.ps4.ex03_representer import ex3_proof, representer_split
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions._cases import draw_entries

Split = tuple[Vector, Vector]


def generate_spans(rng: Random) -> Cases:
    for tag in ("independent", "dependent"):
        for step in range(10):
            rank, d = 2 + step // 4, 5 + step // 2
            Phi = np.zeros((rank, d))
            while np.linalg.svd(Phi, compute_uv=False)[-1] < 1:
                Phi = draw_entries(rng, min(step, 2), rank, d, size=2)
            w = draw_entries(rng, step, d) + Phi[0]
            if tag == "dependent":
                Phi = rng.permutation(np.vstack([Phi, Phi[0] + step % 2 * Phi[1]]))
            yield case(Phi, w if w.any() else Phi[0], group=f"{tag} rows", tag=tag)


@solves(representer_split, cases=generate_spans)
def split(Phi: Matrix, w: Vector) -> Split:
    alpha = np.linalg.lstsq(Phi.T, w)[0]
    return alpha, w - Phi.T @ alpha


@mistake(representer_split)
def rows_taken_as_orthonormal(Phi: Matrix, w: Vector) -> Split:
    """Your coefficients are plain inner products, which works only for orthonormal rows."""
    return Phi @ w, w - Phi.T @ Phi @ w


@mistake(representer_split)
def rows_taken_as_orthogonal(Phi: Matrix, w: Vector) -> Split:
    """You project on each row by itself, which works only where the rows are orthogonal."""
    alpha = Phi @ w / (Phi**2).sum(axis=1)
    return alpha, w - Phi.T @ alpha


@mistake(representer_split)
def parallel_part(Phi: Matrix, w: Vector) -> Split:
    """Your w_perp is the part of w that lies in the span of the rows, not what is left of it."""
    alpha, w_perp = split(Phi, w)
    return alpha, w - w_perp


@mistake(representer_split)
def nothing_projected(Phi: Matrix, w: Vector) -> Split:
    """Your w_perp is all of w, including its part in the span of the rows."""
    return np.zeros(len(Phi)), w


@mistake(representer_split, symptom="LinAlgError not-orthogonal not-finite", only_on="dependent")
def gram_inverted(Phi: Matrix, w: Vector) -> Split:
    """This works only where the rows of Phi are independent, and they need not be."""
    alpha = np.linalg.inv(Phi @ Phi.T) @ Phi @ w
    return alpha, w - Phi.T @ alpha


rubric(
    ex3_proof,
    r"""
    Write $w = w_\parallel + w_\perp$, with $w_\parallel$ in the span of the $\phi_n$ and $w_\perp$
    orthogonal to each of them. Then $w^\top \phi_n = w_\parallel^\top \phi_n$ for every $n$, so $f$
    has the same value at $w$ and at $w_\parallel$. By Pythagoras,
    $w^\top w = \|w_\parallel\|^2 + \|w_\perp\|^2$. If $w_\perp \ne 0$ then, as $g$ is strictly
    increasing, $J(w_\parallel) < J(w)$, and $w$ is no minimiser. So a minimiser has $w_\perp = 0$.
    """,
    {
        "w is split into a part in the span and a part orthogonal to it": 1,
        "The first term is shown not to depend on the orthogonal part": 1,
        "Pythagoras and the growth of g force the orthogonal part to zero": 1,
    },
)
