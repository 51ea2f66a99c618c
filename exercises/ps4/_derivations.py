"""Checks a derivation by the kernel rules, step by step."""

from contextlib import suppress
from itertools import permutations
from typing import Any

from exercises._checks import require_close
from grader import Matrix, Vector, Wrong, np, numbers, require, require_shape

Step = tuple[int, Any]


def coerce_steps(raw: Any) -> list[Step]:
    message = "It should be a list of up to 12 (rule, argument) pairs, with rules from 6 to 9."
    require(isinstance(raw, list) and 0 < len(raw) <= 12, message)
    found = []
    for step in raw:
        pair = step if isinstance(step, list) else [step]
        require(len(pair) in (1, 2), message)
        rule = numbers(pair[0])
        require(rule.size == 1 and rule.item() in (6, 7, 8, 9), message)
        require(len(pair) == 2 or rule.item() == 9, f"Rule {rule.item():g} needs an argument.")
        found.append((int(rule.item()), None if rule.item() == 9 else numbers(pair[1]).ravel()))
    return found


def _apply(K: Matrix, rule: int, argument: Vector) -> Matrix:
    if rule == 6:
        require(argument.size == 1, "Rule 6 takes one number.")
        require(argument[0] > 0, "Rule 6 holds only for c > 0.", "not-positive")
        return np.asarray(argument[0] * K)
    if rule == 7:
        require_shape(argument, (len(K),), "Rule 7's argument")
        return np.asarray(np.outer(argument, argument) * K)
    if rule == 8:
        require(argument.min() >= 0, "Rule 8 holds only for coefficients ≥ 0.", "not-positive")
        return np.asarray(np.polyval(argument[:200][::-1], K))
    return np.asarray(np.exp(K))


def _apply_derivation(X: Matrix, derivation: Any) -> Matrix:
    K = X @ X.T
    for rule, argument in derivation:
        K = _apply(K, rule, argument)
    return np.asarray(K)


def verify_derivation(answer: list[Step], X: Matrix, target: Matrix, near_misses: Matrix) -> None:
    reached = _apply_derivation(X, answer)

    def is_like(K: Matrix, other: Matrix) -> bool:
        return bool(np.allclose(K, other, atol=1e-3))

    symptom = "factor" if any(is_like(reached, near_miss) for near_miss in near_misses) else ""
    if not symptom and len(answer) <= 4 and not is_like(reached, target):
        with suppress(Wrong):
            if any(is_like(_apply_derivation(X, order), target) for order in permutations(answer)):
                symptom = "order"
    message = "Each step is allowed, but together they do not give the Gaussian Gram matrix."
    require_close(reached, target, message, symptom)
