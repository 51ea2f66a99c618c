"""Sample variance."""

from grader import Scalar, Vector, function


@function(points=3)
def sample_variance(x: Vector) -> Scalar:
    r"""Return the unbiased estimate of the variance $\sigma^2$, from the sample `x` (n,)."""
