import numpy as np

from exercises.hw2.p2a_constant import constant_rkhs_norm, p2a_proof, p2a_valid
from grader import Cases, Random, case, mistake, rubric, solves
from solutions._cases import draw_entries


@solves(p2a_valid)
def choose_condition() -> str:
    return "c ≥ 0"


@mistake(p2a_valid)
def always() -> str:
    """Try the Gram matrix of a single point, for several values of c."""
    return "always"


def generate_constants(rng: Random) -> Cases:
    yield case(6.0, 4.0)
    yield case(-6.0, 9.0)
    for step in range(18):
        yield case(float(draw_entries(rng, step, 1, size=9)[0]), round(rng.uniform(0.2, 9), 2))


@solves(constant_rkhs_norm, cases=generate_constants)
def compute_rkhs_norm(v: float, c: float) -> float:
    return float(abs(v) / np.sqrt(c))


@mistake(constant_rkhs_norm, credit=0.5)
def squared_norm(v: float, c: float) -> float:
    """This is the inner product of f with itself, which is not yet its norm."""
    return compute_rkhs_norm(v, c) ** 2


@mistake(constant_rkhs_norm, credit=0.5)
def signed(v: float, c: float) -> float:
    """Your norm is negative when v is."""
    return float(np.sign(v)) * compute_rkhs_norm(v, c)


@mistake(constant_rkhs_norm)
def coefficient(v: float, c: float) -> float:
    """This is the coefficient of k(x, ·) in f. That function does not have norm 1."""
    return abs(v) / c


rubric(
    p2a_proof,
    r"""
    For any points and any vector $z$, $z^\top K z = c\,(\sum_i z_i)^2$. This is never negative if
    $c \ge 0$. If $c < 0$, it is negative for one point and $z = 1$. So $k$ is a kernel exactly when
    $c \ge 0$.

    For $c > 0$, every $k(x, \cdot)$ is the constant $c$, so their span is the constant functions:
    a space of one dimension, and so complete. The function $f = v$ is $(v / c)\,k(x, \cdot)$, so
    $\|f\|^2 = (v / c)^2\,k(x, x) = v^2 / c$. For $c = 0$ the space holds only the zero function.
    """,
    {
        "The condition on c is shown to be both sufficient and necessary": 1,
        "The space is identified, from the span of the kernel's sections": 1,
        "The norm is derived from the reproducing property": 1,
    },
)
