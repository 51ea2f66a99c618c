"""Conditions that several verifiers share."""

from grader import Matrix, Picture, Vector, layer, np, require_shape, within


def compute_norm(array: Vector) -> float:
    return float(np.vdot(array, array) ** 0.5)


def require_close(actual: Matrix, expected: Matrix, message: str, symptom: str = "") -> None:
    require_shape(actual, expected.shape)
    worst = np.unravel_index(abs(actual - expected).argmax(), expected.shape)
    at = ", ".join(map(str, worst))
    message += f" At [{at}] it has {actual[worst]:.4g}, where {expected[worst]:.4g} is needed."
    within(
        compute_norm(actual - expected), max(1e-3 * compute_norm(expected), 1e-4), message, symptom
    )


def draw_classes(caption: str, X: Matrix, t: Vector, across: str = "x₁", up: str = "x₂") -> Picture:
    layers = [layer("dots", X[t > 0], "+1"), layer("squares", X[t < 0], "−1")]
    return Picture(caption, layers, across, up)


def draw_eigenvector(K: Matrix) -> Picture | None:
    values, vectors = np.linalg.eigh((K + K.T) / 2)
    if values[0] > -1e-6:
        return None
    bars = np.column_stack([np.arange(1, len(K) + 1), vectors[:, 0]])
    caption = f"This vector v has vᵀKv = {values[0]:.3g}"
    return Picture(caption, [layer("bars", bars, "v")], "i", "vᵢ")
