"""Whether mapped points can be told apart by a hyperplane."""

from exercises._checks import compute_norm, draw_classes
from grader import Matrix, Picture, Vector, Wrong, np, require, require_shape


def _is_separating(scores: Vector, t: Vector) -> bool:
    plus, minus = scores[t > 0], scores[t < 0]
    return bool(plus.min() > minus.max() or minus.min() > plus.max())


def is_separable(features: Matrix, t: Vector) -> bool:
    if abs(t.sum()) == len(t) or any(_is_separating(column, t) for column in features.T):
        return True
    spread = features.std(axis=0)
    varying = features[:, spread > 1e-12 * abs(features).max(axis=0)]
    if varying.shape[1] < 2:  # a single feature has been tried already
        return False
    design = np.column_stack([(varying - varying.mean(0)) / varying.std(0), np.ones(len(t))])
    if (t * (design @ np.linalg.lstsq(design, t)[0])).min() > 1e-7:
        return True
    from scipy.optimize import linprog

    size = design.shape[1]
    widest = linprog(
        np.r_[np.zeros(size), -1],
        np.column_stack([-t[:, None] * design, np.ones(len(t))]),
        np.zeros(len(t)),
        bounds=(-1, 1),
    )
    return bool(widest.success and -widest.fun > 1e-6)


def _find_symptom(features: Matrix, inputs: Matrix, t: Vector) -> str:
    if not np.ptp(features, axis=0).any():
        return "constant"
    design = np.column_stack([inputs, np.ones(len(t))])
    fitted = design @ np.linalg.lstsq(design, features)[0]
    if compute_norm(features - fitted) < 1e-3 * compute_norm(features - features.mean(axis=0)):
        return "affine"
    steps = np.diff(features[np.argsort(inputs[:, 0])], axis=0)
    if inputs.shape[1] == features.shape[1] == 1 and (steps.min() >= 0 or steps.max() <= 0):
        return "monotone"
    plus, minus = ({*map(tuple, features[side].round(6).tolist())} for side in (t > 0, t < 0))
    return "merged" if plus & minus else "overlapping"


def require_separable(features: Matrix, inputs: Matrix, t: Vector) -> None:
    require_shape(features, (len(t), None)[: features.ndim])
    features, inputs = (array.reshape(len(array), -1) for array in (features, inputs))
    require(
        features.shape[1] <= 10, f"It has {features.shape[1]} features; at most 10 are allowed."
    )
    if is_separable(features, t):
        return

    def draw_features() -> Picture:
        if features.shape[1] == 1:  # on one line, since a height would seem to separate them
            caption = "Your values, on their line. No threshold has one class on each side"
            return draw_classes(caption, np.c_[features, 0 * t], t, "your value", "")
        count = features.shape[1]
        caption = "Your features" if count == 2 else f"The first two of your {count} features"
        return draw_classes(caption, features[:, :2], t, "feature 1", "feature 2")

    message = "After your map, no hyperplane has the two classes strictly on opposite sides."
    raise Wrong(message, _find_symptom(features, inputs, t), draw_features)
