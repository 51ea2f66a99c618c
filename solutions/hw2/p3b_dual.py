import numpy as np

from exercises._quadratic import solve_quadratic_program
from exercises.hw2.p3b_dual import nu_svr_dual, nu_svr_dual_set, p3b_proof
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions.hw2.p3_regression import iter_regressions

Bounds = tuple[float, float]


def generate_settings(rng: Random) -> Cases:
    yield case(8.0, 0.5, 4)
    for n in range(3, 22):
        yield case(round(rng.uniform(2, 20), 1), round(rng.uniform(0.15, 0.85), 2), n)


@solves(nu_svr_dual_set, cases=generate_settings)
def compute_bounds(C: float, nu: float, n: int) -> Bounds:
    return C / n, C * nu


@mistake(nu_svr_dual_set)
def radius_times_n(C: float, nu: float, n: int) -> Bounds:
    """Your radius is too large. Differentiate the Lagrangian by ε again."""
    return C / n, C * nu * n


@mistake(nu_svr_dual_set)
def radius_over_n(C: float, nu: float, n: int) -> Bounds:
    """Your radius shrinks as points are added. Differentiate the Lagrangian by ε again."""
    return C / n, C * nu / n


@mistake(nu_svr_dual_set)
def nu_left_out(C: float, nu: float, n: int) -> Bounds:
    """Neither of your bounds depends on ν, though the objective does."""
    return C / n, C


@mistake(nu_svr_dual_set)
def c_left_out(C: float, nu: float, n: int) -> Bounds:
    """Your radius does not change with C. What does ε cost in this objective?"""
    return C / n, nu


@mistake(nu_svr_dual_set)
def swapped(C: float, nu: float, n: int) -> Bounds:
    """Check the order: the box comes first."""
    return C * nu, C / n


@mistake(nu_svr_dual_set)
def box_not_divided(C: float, nu: float, n: int) -> Bounds:
    """Your box is too large. What does one slack variable cost in this objective?"""
    return C, C * nu


@mistake(nu_svr_dual_set)
def summed_loss(C: float, nu: float, n: int) -> Bounds:
    """These bounds belong to an objective that is scaled differently from this sheet's."""
    return C, C * nu * n


def generate_problems(rng: Random) -> Cases:
    for X, y, C, nu in iter_regressions(rng):
        yield case(X, y, C, nu, bounds=np.array(compute_bounds(C, nu, len(y))))


def _solve_dual(
    X: Matrix, y: Vector, box: float, radius: float, zero: Vector | None = None
) -> Vector:
    """The variables are the positive and the negative parts of α."""
    n = len(y)
    join = np.hstack([np.eye(n), -np.eye(n)])
    G = np.vstack([np.eye(2 * n), -np.eye(2 * n), -np.ones(2 * n)])
    h = np.r_[np.zeros(2 * n), np.full(2 * n, -box), -radius]
    return np.asarray(
        join @ solve_quadratic_program(join.T @ X @ X.T @ join, -y @ join, G, h, zero)
    )


@solves(nu_svr_dual, cases=generate_problems)
def compute_multipliers(X: Matrix, y: Vector, C: float, nu: float) -> Vector:
    return _solve_dual(X, y, *compute_bounds(C, nu, len(y)))


@mistake(nu_svr_dual, symptom="balanced")
def sum_forced_to_zero(X: Matrix, y: Vector, C: float, nu: float) -> Vector:
    """On most failing cases, your multipliers sum to zero. A bias term would ask for that, and this
    problem has none."""
    return _solve_dual(X, y, *compute_bounds(C, nu, len(y)), zero=np.repeat([1, -1], len(y)))


@mistake(nu_svr_dual, symptom="long")
def no_l1_bound(X: Matrix, y: Vector, C: float, nu: float) -> Vector:
    """Each multiplier is in its box, but together they are too large. Where does ν enter?"""
    return _solve_dual(X, y, C / len(y), C)


@mistake(nu_svr_dual, symptom="outside")
def box_too_large(X: Matrix, y: Vector, C: float, nu: float) -> Vector:
    """Single multipliers are too large. What does one slack variable cost in this objective?"""
    return _solve_dual(X, y, C, C * nu)


@mistake(nu_svr_dual, symptom="long short", occasional=True)
def stalled(X: Matrix, y: Vector, C: float, nu: float) -> Vector:
    """You are right on most cases, and off on the rest. Does your solver report success? It may
    stall at a corner of abs; with α split into two parts that are at least zero, none is left."""
    return compute_multipliers(X, y, C, nu) * (0.5 if len(y) < 6 else 1)


rubric(
    p3b_proof,
    r"""
    With slacks $\xi_i^\pm \ge 0$ and multipliers $\alpha_i^\pm, \eta_i^\pm, \beta \ge 0$,
    $$L = \tfrac{1}{2}\|w\|^2 + C \nu \varepsilon - \beta \varepsilon + \sum_{i, \pm} \Big(
    \big(\tfrac{C}{n} - \eta_i^\pm\big) \xi_i^\pm
    + \alpha_i^\pm \big(\pm(y_i - w^\top x_i) - \varepsilon - \xi_i^\pm\big) \Big).$$
    Put $\alpha = \alpha^+ - \alpha^-$. Stationarity in $w$ gives $w = X^\top \alpha$; in
    $\xi_i^\pm$, $\alpha_i^\pm \le C / n$; and in $\varepsilon$,
    $\sum_i (\alpha_i^+ + \alpha_i^-) = C \nu - \beta \le C \nu$. What remains of $L$ is
    $\alpha^\top y - \frac{1}{2} \alpha^\top X X^\top \alpha$, to be maximised.

    This depends on $\alpha$ alone, and taking $\alpha^\pm$ as its positive and negative parts makes
    both constraints easiest to meet. So the feasible set is $|\alpha_i| \le C / n$ and
    $\|\alpha\|_1 \le C \nu$. With no bias term, nothing constrains $\sum_i \alpha_i$.
    """,
    {
        "The Lagrangian has every constraint, including the one on ε": 1,
        "Stationarity in w, the slacks and ε is worked out": 1,
        "The dual objective and both bounds follow, in terms of α": 1,
    },
)
