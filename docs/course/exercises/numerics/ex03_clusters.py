"""k-means."""

from grader import Matrix, Vector, function, up_to_labels


@function(compare=up_to_labels())
def k_means(X: Matrix, k: int) -> Vector:
    """Return a cluster number for each row of `X`. Its `k` clusters are far apart."""
