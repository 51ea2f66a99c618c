"""The minimum of two kernels."""

from exercises._checks import draw_eigenvector
from grader import Matrix, np, require, require_shape, value, verified


def _is_a_counterexample(answer: tuple[Matrix, Matrix]) -> None:
    n = len(answer[0])
    scale = max(abs(K).max() for K in answer)
    for name, K in zip(("K1", "K2"), answer, strict=True):
        require_shape(K, (n, n), name)
        require(abs(K - K.T).max() <= 1e-9 * scale, f"{name} is not symmetric.", "bad-input")
        require(
            np.linalg.eigvalsh(K)[0] >= -1e-9 * abs(K).max(),
            f"{name} has a negative eigenvalue.",
            "bad-input",
            lambda K=K: draw_eigenvector(K),  # type: ignore[misc]
        )
    least = np.minimum(*answer)
    is_indefinite = np.linalg.eigvalsh(least)[0] < -1e-7 * abs(least).max()
    require(is_indefinite, "Their minimum is still positive semidefinite.", "still-valid")


p2b_counterexample = value(
    r"""Show that $\min(k_1, k_2)$ need not be a kernel. Give `(K1, K2)`: two symmetric positive
    semidefinite matrices, of any one size, whose entrywise minimum is not.""",
    tuple[Matrix, Matrix],
    points=3,
    compare=verified(_is_a_counterexample),
    parts="K1, K2",
)
