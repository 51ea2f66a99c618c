"""Orders written answers so that similar ones are neighbours."""

from collections.abc import Mapping
from functools import lru_cache
from threading import Thread

from grader.model.grouping import group_pairs

MAX_TERMS = 20_000


def order_by_similarity(texts: Mapping[int, str], fingerprints: Mapping[int, str]) -> list[int]:
    """Return the submission numbers in `texts`, with identical and similar answers adjacent."""
    numbers = sorted(texts, key=lambda number: (fingerprints.get(number, ""), number))
    numbers_by_text = group_pairs((" ".join(texts[number].split()), number) for number in numbers)
    return [
        number
        for text in _cluster_texts(tuple(sorted(numbers_by_text)))
        for number in numbers_by_text[text]
    ]


def preload_ordering(texts: Mapping[int, str]) -> None:
    """Order `texts` in a background thread, since the first call's imports are slow."""
    Thread(target=order_by_similarity, args=(texts, {}), daemon=True).start()


@lru_cache(maxsize=32)
def _cluster_texts(texts: tuple[str, ...]) -> list[str]:
    """Return `texts` in the leaf order of a hierarchical clustering by TF-IDF cosine distance."""
    if len(texts) < 3:
        return list(texts)
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics.pairwise import cosine_distances

    # Symbols count as words, since most of a proof is mathematics.
    vectorizer = TfidfVectorizer(
        token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True, max_features=MAX_TERMS
    )
    distances = squareform(cosine_distances(vectorizer.fit_transform(texts)), checks=False)
    return [texts[index] for index in leaves_list(linkage(distances, "average"))]
