import numpy as np

from exercises._quadratic import solve_quadratic_program
from exercises.hw2.p4b_cutting_plane import cutting_plane_svm, p4b_proof
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions._cases import draw_entries, draw_labels
from solutions.hw2.p4a_one_slack import find_worst_constraint

Result = tuple[Vector, float, Matrix]
MAX_ROUNDS = 60


def generate_data_sets(rng: Random) -> Cases:
    for step in range(20):
        d, n = 2 + step % 2, 4 + step
        y = draw_labels(rng, n)
        X = draw_entries(rng, step, n, d, size=2) + y[:, None]
        yield case(X, y, (2.0, 5.0, 10.0, 0.5, 1.0)[step % 5], (0.05, 0.02)[step % 2])


def _solve_restricted(X: Matrix, y: Vector, C: float, B: Matrix) -> tuple[Vector, float]:
    n, d = X.shape
    G = np.column_stack([B @ (y[:, None] * X) / n, np.ones(len(B))])
    z = solve_quadratic_program(
        np.diag(np.r_[np.ones(d), 0]), np.r_[np.zeros(d), C], G, B.mean(axis=1)
    )
    return z[:d], z[d]


@solves(cutting_plane_svm, cases=generate_data_sets)
def run_cutting_planes(X: Matrix, y: Vector, C: float, eps: float) -> Result:
    B = np.zeros_like([y])
    while True:
        w, xi = _solve_restricted(X, y, C, B)
        b, violation = find_worst_constraint(X, y, w)
        if violation - xi <= eps:
            return w, xi, B
        B = np.vstack([B, b])


@mistake(cutting_plane_svm, symptom="early")
def stops_early(X: Matrix, y: Vector, C: float, eps: float) -> Result:
    """You stop while some constraint is still violated by more than eps. Test the new cut against
    the w and xi that you return."""
    return run_cutting_planes(X, y, C, 10 * eps)


@mistake(cutting_plane_svm, symptom="timeout")
def cuts_forgotten(X: Matrix, y: Vector, C: float, eps: float) -> Result:
    """It does not end in time. Are the earlier cuts kept when a new one is added?"""
    B = np.zeros((2, len(y)))
    for _ in range(MAX_ROUNDS):
        w, xi = _solve_restricted(X, y, C, B)
        b, violation = find_worst_constraint(X, y, w)
        if violation - xi <= eps:
            return w, xi, B
        B[1] = b
    raise TimeoutError  # stands for the endless loop


@mistake(cutting_plane_svm, symptom="not-solved")
def penalty_scaled(X: Matrix, y: Vector, C: float, eps: float) -> Result:
    """Your w and xi satisfy your cuts, but are not the best that do. Check the objective of the
    inner problem."""
    return run_cutting_planes(X, y, C * len(y), eps)


rubric(
    p4b_proof,
    r"""
    Let $P^*$ be the SVM's optimum, which by 4a is also that of the full one-slack problem. The
    problem over $B$ has the same objective and fewer constraints, so
    $\frac{1}{2}\|w\|^2 + C \xi \le P^*$.

    When the method stops, $\max_b J(b) \le \xi + \varepsilon$, so $(w, \xi + \varepsilon)$ is
    feasible for every $b$. That maximum is the mean hinge loss of $w$, so the SVM objective obeys
    $$P^* \le P(w) \le \tfrac{1}{2}\|w\|^2 + C (\xi + \varepsilon) \le P^* + C \varepsilon.$$
    """,
    {
        "Fewer constraints are seen to give a lower bound on the optimum": 1,
        "The stopping rule is used to make a point that is feasible for every b": 1,
        "The two are combined into the bound on the SVM objective": 1,
    },
)
