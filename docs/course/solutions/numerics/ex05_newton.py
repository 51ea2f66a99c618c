from exercises.numerics.ex05_newton import integrate, newton
from grader import case, solves


def roots(rng):
    for a in rng.uniform(2, 50, 20).round(1):
        yield case(lambda x, a=a: x**2 - a, lambda x: 2 * x, rng.choice([1.0, a]))


@solves(newton, cases=roots)
def tangents(f, slope, x, eps):
    steps = 0
    while abs(height := f(x)) >= eps:
        x, steps = x - height / slope(x), steps + 1
    return x, steps


@solves(integrate, cases=lambda rng: map(case, rng.uniform(1.5, 3, 10).round(2)))
def runge_kutta(f, y, end, n):
    h = end / n
    for t in (h * step for step in range(n)):
        k1 = f(t, y)
        k2 = f(t + h / 2, y + h / 2 * k1)
        k3 = f(t + h / 2, y + h / 2 * k2)
        y += h / 6 * (k1 + 2 * k2 + 2 * k3 + f(t + h, y + h * k3))
    return y
