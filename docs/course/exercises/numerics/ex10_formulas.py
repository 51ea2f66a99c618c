"""Formulas and equations. Give each as text, as LaTeX or in SymPy."""

from grader import equation, formula, value

derivative = value(r"The derivative of $x^2 \sin x$.", formula("x"))
integral = value("An antiderivative of $x e^x$.", formula("x", up_to_constant=True))
tangent = value("The equation of the tangent to $y = x^2$ at $x = 3$.", equation("x y"))
