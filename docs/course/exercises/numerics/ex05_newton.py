"""Functions as arguments."""

from grader import Function, Scalar, at_most, close_to, counted, each, function, np


@function(parts="x steps", compare=each(x=close_to(1e-9), steps=at_most(12)), calls=40)
def newton(f: Function, slope: Function, x0: float, eps: float = 1e-10) -> tuple[Scalar, int]:
    """From `x0`, take Newton steps until |f(x)| < `eps`. Return `(x, steps)`. You may call `f` and
    `slope` 40 times in all."""


def order_and_cost(solver, rate):
    f = counted(lambda t, y: rate * y * np.cos(t))
    coarse, fine = (abs(solver(f, 1.0, 1.0, n) - np.exp(rate * np.sin(1.0))) for n in (40, 80))
    return {"order": np.log2(coarse / fine), "calls_a_step": f.calls / 120}


@function(use=order_and_cost, compare=each(order=close_to(absolute=0.3), calls_a_step=at_most(4)))
def integrate(f: Function, y0: float, end: float, n: int) -> Scalar:
    """Return y(`end`), where y' = f(t, y) and y(0) = `y0`, by `n` steps of any method of order four
    that calls `f` at most four times a step."""
