"""The reference solvers, against facts that do not come from them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from grader.compare.components import flatten_numbers


def load_solver(course, sheet, name):
    return course.load_solution(course.items[sheet][name]).solver


def generate_cases(course, sheet, name, seed):
    return list(course.load_solution(course.items[sheet][name]).cases(np.random.default_rng(seed)))


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("ex7_direction", [0, 2, 2]),
        ("ex7_margin", [2**0.5]),
        ("ex7_w", [0, 0.5, 0.5]),
        ("ex7_w0", [-1]),
        ("ex8_distances", [5, 7, 3]),
        ("ex11_support_vectors", [4, 6, 7]),
        ("ex11_bias", [-4]),
        ("ex11_value", [-0.5]),
        ("ex11_class", [-1]),
        ("ex11_hyperplane", [0.5, 0.5, -4]),
        ("ex12_hyperplane", [-2, 2, 1]),
        ("ex12_margin", [2**0.5 / 4]),
        ("ex12_support_vectors", [2, 3, 5, 6]),
        ("ex12_moved_hyperplane", [-2, 2, 1]),
    ],
)
def test_exact_values(course, name, exact):
    answer = load_solver(course, "ps4", name)()
    assert_allclose(
        flatten_numbers([*answer] if isinstance(answer, tuple) else answer), exact, atol=1e-6
    )


def test_the_dual_of_table_2_is_in_the_known_family(course):
    a, b = load_solver(course, "ps4", "ex12_dual")()
    s = a[5]
    assert 1 <= s <= 4
    assert_allclose([*a, b], [0, 5 - s, s - 1, 0, 4 - s, s, 0, 1], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_planted_multipliers_are_optimal(course, seed):
    for case in generate_cases(course, "ps4", "svm_bias", seed):
        X, t, a = case.arguments
        margins = t * (X @ ((a * t) @ X) + load_solver(course, "ps4", "svm_bias")(X, t, a))
        assert a.min() >= 0 and margins.min() > 1 - 1e-9
        assert_allclose([a @ t, *(a * (margins - 1))], 0, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_hard_margin_agrees_with_libsvm(course, seed):
    for case in generate_cases(course, "ps4", "max_margin_hyperplane", seed):
        model = SVC(kernel="linear", C=1e6, tol=1e-9).fit(*case.arguments)
        w, b = load_solver(course, "ps4", "max_margin_hyperplane")(*case.arguments)
        assert_allclose([*w, b], [*model.coef_[0], *model.intercept_], atol=2e-3)


def test_the_soft_margin_agrees_with_libsvm(course):
    for case in generate_cases(course, "hw2", "soft_margin_svm", 0):
        K, y, C = case.arguments
        model = SVC(kernel="precomputed", C=C, tol=1e-9).fit(K, y)
        a, b = load_solver(course, "hw2", "soft_margin_svm")(K, y, C)
        assert_allclose(K @ (a * y) + b, model.decision_function(K), atol=1e-4)


def test_the_regression_has_no_duality_gap(course):
    for case in generate_cases(course, "hw2", "nu_svr", 0):
        X, y, C, nu = case.arguments
        w, eps = load_solver(course, "hw2", "nu_svr")(X, y, C, nu)
        alpha = load_solver(course, "hw2", "nu_svr_dual")(X, y, C, nu)
        primal = w @ w / 2 + C * (nu * eps + np.maximum(0, abs(y - X @ w) - eps).mean())
        assert primal == pytest.approx(alpha @ y - (alpha @ X) @ (alpha @ X) / 2, rel=1e-5)


def test_every_written_item_has_a_rubric_that_adds_up(course):
    items = [i for s in course.sheets.values() for i in s.items.values() if i.kind == "written"]
    assert len(items) == 17
    for item in items:
        rubric = course.load_solution(item)
        assert rubric.model_answer and 2 <= len(rubric.criteria) <= 4
        assert sum(rubric.criteria.values()) == item.points
