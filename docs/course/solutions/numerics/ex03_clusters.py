from exercises.numerics.ex03_clusters import k_means
from grader import case, mistake, np, solves


def blobs(rng):
    for n in range(6, 26):
        centres = np.array([[0, 20], [0, -20], [40, 0]])[: 2 + n % 2]
        yield case(rng.permutation(np.resize(centres, (n, 2))) + rng.random((n, 2)), len(centres))


@solves(k_means, cases=blobs)
def farthest_first(X, k):
    distances, chosen = np.linalg.norm(X[:, None] - X, axis=2), [0]
    while len(chosen) < k:
        chosen.append(distances[chosen].min(axis=0).argmax())
    return distances[chosen].argmin(axis=0)


@mistake(k_means)
def k_ignored(X, k):
    """You find three clusters, whatever k is."""
    return farthest_first(X, 3)
