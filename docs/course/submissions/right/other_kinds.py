"""An example of right answers to exercises 5 to 14, none written as the reference is."""

import random

import numpy as np
import sympy


def newton(f, slope, x0, eps=1e-10):
    for steps in range(20):
        if abs(f(x0)) < eps:
            return x0, steps
        x0 -= f(x0) / slope(x0)
    raise ArithmeticError("no convergence")


def integrate(f, y0, end, n):
    h, y = end / n, y0
    for t in np.arange(n) * h:  # the three-eighths rule
        a = f(t, y)
        b = f(t + h / 3, y + h * a / 3)
        c = f(t + 2 * h / 3, y + h * (b - a / 3))
        y = y + h * (a + 3 * b + 3 * c + f(t + h, y + h * (a - b + c))) / 8
    return y


class Neighbours:
    def __init__(self, k=3):
        self.k = k

    def fit(self, X, y):
        self.pairs = list(zip(X, y, strict=True))
        return self

    def predict(self, Z):
        ranked = (sorted(self.pairs, key=lambda pair, z=z: sum((pair[0] - z) ** 2)) for z in Z)
        return [sum(y for _, y in pairs[: self.k]) / self.k for pairs in ranked]


class Network:
    def __init__(self, W, v):
        self.W, self.v = W, v

    def loss(self, X, y):
        loss, gradients = 0, {"v": 0, "W": 0}
        for x, target in zip(X, y, strict=True):
            error = np.tanh(x @ self.W) @ self.v - target
            loss += error**2 / 2
            gradients["v"] += error * np.tanh(x @ self.W)
            gradients["W"] += error * np.outer(x, self.v / np.cosh(x @ self.W) ** 2)
        return loss, gradients


def totals(sales, by, years, *, least=0):
    rows = sales.query("@years[0] <= year <= @years[1]")
    kilos = rows.groupby(by).kilos.sum().sort_values()
    return kilos.loc[lambda total: ~(total < least)]


def factors(n):
    found, prime = [], 2
    while n > 1:
        power = 0
        while n % prime == 0:
            n, power = n // prime, power + 1
        found += [{"power": power, "prime": prime}] if power else []
        prime += 1
    return found


def roots(coefficients):
    return np.polynomial.Polynomial(coefficients[::-1]).roots()


orderings = 15511210043330985984000000
method = "newton"
x = sympy.Symbol("x", real=True)
derivative = sympy.diff(x**2 * sympy.sin(x))
integral = r"$x e^{x} - e^{x} + C$"
tangent = "(y - 9)/6 = x - 3"


def exponential(rate, n, seed):
    generator = random.Random(seed)
    return [generator.expovariate(rate) for _ in range(n)]


def bootstrap_mean(x, rng):
    return rng.multinomial(len(x), np.ones(len(x)) / len(x)) @ x / len(x)


def interpolate(x, y, at):
    if len(np.unique(x)) != len(x):
        raise ValueError("repeated x")
    others = (np.delete(x, i) for i in range(len(x)))
    return sum(y[i] * np.prod((at - rest) / (x[i] - rest)) for i, rest in enumerate(others))


def eliminate(A, b):
    rows = np.column_stack([A, b])
    for i in range(len(b)):
        pivot = i + np.argmax(abs(rows[i:, i]))
        rows[[i, pivot]] = rows[[pivot, i]]
        rows[i] /= rows[i, i]
        rows -= np.outer(rows[:, i] - np.eye(len(b))[i], rows[i])
    return rows[:, -1]


time, height = read_drop()  # noqa: F821, since it is given
gravity = np.linalg.lstsq(np.c_[np.ones(len(time)), -(time**2) / 2], height)[0][1]
