import numpy as np

from exercises.hw2.p2b_minimum import p2b_counterexample
from grader import Matrix, mistake, solves

FEATURE = np.array([1.0, 2.0])


@solves(p2b_counterexample)
def build_counterexample() -> tuple[Matrix, Matrix]:
    K = np.outer(FEATURE, FEATURE)
    return K, np.flip(K)


@mistake(p2b_counterexample, symptom="bad-input")
def input_not_valid() -> tuple[Matrix, Matrix]:
    """One of your two matrices is not a Gram matrix itself, so the pair shows nothing."""
    return np.minimum(*build_counterexample()), build_counterexample()[0]


@mistake(p2b_counterexample, symptom="still-valid")
def minimum_still_valid() -> tuple[Matrix, Matrix]:
    """Both matrices are valid, and so is their minimum. What makes a 2 × 2 matrix indefinite?"""
    return np.eye(2), np.ones((2, 2))
