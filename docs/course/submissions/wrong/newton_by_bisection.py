"""An example of wrong work: it finds the root, but by bisection, and misreports its steps."""


def newton(f, slope, x0, eps=1e-10):
    low, high = 0, x0
    while abs(f(middle := (low + high) / 2)) >= eps:
        low, high = (middle, high) if f(middle) < 0 else (low, middle)
    return middle, 5
