"""An example: values typed as on paper, with two decimals."""

ex7_direction = r"$(0, 2, 2)^\top$"
ex7_margin = r"\sqrt2"
ex7_w = "[0, 1, 1]/2"
ex8_distances = r"\begin{pmatrix} 5 \\ 7 \\ 3 \end{pmatrix}"
ex11_value = r"-\frac12"
ex11_hyperplane = ([0.33, 0.33], -2.67)


def ex7_f(x):
    return 0.5 * x**2 + 0.71 * x - 1
