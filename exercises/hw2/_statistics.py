"""Tests of a random sample. Each raises a false alarm with a probability under `ALARM`."""

from grader import Matrix, Vector, np, require, require_shape

ALARM = 1e-9  # some 200 tests are made in all


def _is_plausible(hits: int, trials: int, chance: float) -> bool:
    from scipy.special import bdtr

    tails = bdtr(hits, trials, chance), bdtr(trials - hits, trials, 1 - chance)
    return bool(not trials or min(tails) > ALARM / 2)


def _require_uniform(X: Matrix) -> None:
    n = len(X)
    require(abs(X).max() <= 1, "X has points outside the square [−1, 1]².", "not-uniform")
    gap = abs((np.sort(X, axis=0) + 1) / 2 - (np.arange(n)[:, None] + 0.5) / n).max()
    is_even = gap < np.sqrt(np.log(2 / ALARM) / (2 * n))  # Dvoretzky–Kiefer–Wolfowitz
    is_independent = _is_plausible(int((X.prod(axis=1) > 0).sum()), n, 0.5)
    require(is_even and is_independent, "X is not spread evenly over [−1, 1]².", "not-uniform")


def verify_noise_model(answer: tuple[Matrix, Vector], n: int, w: Vector) -> None:
    X, y = answer
    require_shape(X, (n, 2), "X")
    require_shape(y, (n,), "y")
    require(set(y) <= {-1, 1} or set(y) <= {0, 1}, "The labels should be ±1, or 0 and 1.")
    _require_uniform(X)
    is_above = X @ w > 0
    is_flipped = (y > 0) != is_above
    sides = [(int(is_flipped[side].sum()), int(side.sum())) for side in (is_above, ~is_above)]
    clean = [flips == 0 for flips, _ in sides]
    symptom = "no-noise" if all(clean) else "one-side" if any(clean) else ""
    if not symptom:
        is_doubled = all(_is_plausible(*side, 0.1) for side in sides)
        symptom = "doubled" if is_doubled else "other-rate"
    rates = " and ".join(f"{flips / max(count, 1):.1%}" for flips, count in sides)
    message = f"On the two sides of the line, {rates} of the labels disagree with the side."
    require(all(_is_plausible(*side, 0.05) for side in sides), message, symptom)
