from exercises.numerics.ex10_formulas import derivative, integral, tangent
from grader import mistake, solves

solves(derivative)(lambda: "2 x sin(x) + x^2 cos(x)")
solves(integral)(lambda: "(x - 1) e^x")
solves(tangent)(lambda: "y = 6x - 9")


@mistake(derivative)
def product_of_derivatives():
    """The derivative of a product is not the product of the derivatives."""
    return "2 x cos(x)"
