import numpy as np

from exercises.hw2.p2c_conditioning import conditioned_gram, p2c_proof
from grader import Cases, Matrix, Random, case, mistake, rubric, solves
from solutions._cases import draw_entries


def generate_blocks(rng: Random) -> Cases:
    for step in range(20):
        n, m = 3 + step // 3, 2 if step % 2 == 0 else 4 + step // 3
        features = np.abs(draw_entries(rng, step, n + m, 2, size=2))
        joint = features @ features.T + 2 * np.eye(n + m)
        yield case(joint[:n, :n], joint[n:, :n], joint[n:, n:])


@solves(conditioned_gram, cases=generate_blocks)
def compute_conditioned_gram(K: Matrix, K_ux: Matrix, K_uu: Matrix) -> Matrix:
    return np.asarray(K_uu - K_ux @ np.linalg.solve(K, K_ux.T))


@mistake(conditioned_gram)
def entrywise_inverse(K: Matrix, K_ux: Matrix, K_uu: Matrix) -> Matrix:
    """You invert each entry of K. In numpy, 1 / K and K ** -1 are not the matrix inverse."""
    return np.asarray(K_uu - K_ux @ (1 / K) @ K_ux.T)


@mistake(conditioned_gram)
def no_inverse(K: Matrix, K_ux: Matrix, K_uu: Matrix) -> Matrix:
    """You subtract far too much. Compare the middle of the product with the definition."""
    return np.asarray(K_uu - K_ux @ K @ K_ux.T)


@mistake(conditioned_gram, name="no-inverse")
def _without_k(K: Matrix, K_ux: Matrix, K_uu: Matrix) -> Matrix:
    return np.asarray(K_uu - K_ux @ K_ux.T)


@mistake(conditioned_gram)
def sign(K: Matrix, K_ux: Matrix, K_uu: Matrix) -> Matrix:
    """Your diagonal is larger than that of K_uu, and conditioning can only shrink it."""
    return compute_conditioned_gram(-K, K_ux, K_uu)


rubric(
    p2c_proof,
    r"""
    Since $K^{-1}$ is symmetric, so is $\tilde{k}$. For any points $u_1, \dots, u_m$, the joint Gram
    matrix $M$ of $k$ on the $x_i$ and the $u_j$ is positive semidefinite. Given $z$, put
    $p = -K^{-1} K_{ux}^\top z$. Then
    $$0 \le (p, z)^\top M (p, z) = p^\top K p + 2 z^\top K_{ux} p + z^\top K_{uu} z
    = z^\top (K_{uu} - K_{ux} K^{-1} K_{ux}^\top) z,$$
    so every Gram matrix of $\tilde{k}$ is positive semidefinite.

    (Equally good: $\tilde{k}(u, v)$ is the inner product of the parts of $\phi(u)$ and $\phi(v)$
    that are orthogonal to the span of the $\phi(x_i)$.)
    """,
    {
        "The joint Gram matrix, or a feature map, is set up for arbitrary points": 1,
        "The new kernel is identified as a Schur complement, or through a projection": 1,
        "Semidefiniteness is proved, and not merely quoted": 1,
    },
)
