import numpy as np

from exercises.ps4.ex09_programme import ex9_proof, svm_qp
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions.ps4._planted import generate_problems

Programme = tuple[Matrix, Vector, Matrix, Vector]


def generate_data_sets(rng: Random) -> Cases:
    for problem, group in generate_problems(rng):
        yield case(problem.X, problem.t, group=group, optimum=np.r_[problem.w, problem.b])


@solves(svm_qp, cases=generate_data_sets)
def build_programme(X: Matrix, t: Vector) -> Programme:
    n, d = X.shape
    G = t[:, None] * np.column_stack([X, np.ones(n)])
    return np.diag(np.append(np.ones(d), 0)), np.zeros(d + 1), G, np.ones(n)


@mistake(svm_qp, credit=0.5, symptom="reversed")
def inequality_reversed(X: Matrix, t: Vector) -> Programme:
    """Your constraints are written as Gz ≤ h, as many solvers want. This sheet asks for Gz ≥ h."""
    P, q, G, h = build_programme(X, t)
    return P, q, -G, -h


@mistake(svm_qp, symptom="bias-penalised")
def bias_penalised(X: Matrix, t: Vector) -> Programme:
    """Your objective grows with b, so it pulls the boundary towards the origin."""
    P, q, G, h = build_programme(X, t)
    return np.eye(len(P)), q, G, h


@mistake(svm_qp, symptom="one-sided")
def labels_left_out(X: Matrix, t: Vector) -> Programme:
    """Your constraints move the bias the same way for both classes. Where do the labels enter?"""
    return build_programme(X, np.ones(len(t)))


@mistake(svm_qp)
def bias_first(X: Matrix, t: Vector) -> Programme:
    """Your constraints take b as the first entry of z, and your objective takes it as the last."""
    P, q, G, h = build_programme(X, t)
    return P, q, np.roll(G, 1, axis=1), h


@mistake(svm_qp, symptom="flat")
def no_objective(X: Matrix, t: Vector) -> Programme:
    """Every separating hyperplane solves your programme. The objective has to prefer one."""
    P, q, G, h = build_programme(X, t)
    return 0 * P, q, G, h


rubric(
    ex9_proof,
    r"""
    A separating hyperplane is at distance $t_n (w^\top x_n + b) / \|w\|$ from $x_n$. Scaling
    $(w, b)$ by a positive number moves nothing, so we may require
    $\min_n t_n (w^\top x_n + b) = 1$. The margin is then $1 / \|w\|$, and maximising it is
    minimising $\frac{1}{2} \|w\|^2$. The equality can be relaxed to $t_n (w^\top x_n + b) \ge 1$:
    if no constraint were tight, shrinking $(w, b)$ would lower the objective.

    With $z = (w, b)$, the objective is $\frac{1}{2} z^\top P z$ for
    $P = \mathrm{diag}(1, \dots, 1, 0)$, which is positive semidefinite, and the constraints are
    $Gz \ge \mathbf{1}$, where row $n$ of $G$ is $t_n (x_n^\top, 1)$. A convex quadratic under
    linear constraints is a convex quadratic programme.
    """,
    {
        "The margin is written as a distance, and the scale of (w, b) is fixed": 1,
        "Maximising the margin is turned into minimising the norm under the constraints": 1,
        "The objective is shown to be a convex quadratic, and the constraints linear": 1,
    },
)
