from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.linalg import cholesky, det, eigh, eigvalsh

from exercises.ps4.ex01_kernels import (
    ex1_proof,
    gaussian_derivation,
    gaussian_gram,
    is_valid_gram,
    quadratic_form_features,
    scaled_features,
    weighted_features,
)
from grader import Cases, Matrix, Random, Vector, case, mistake, rubric, solves
from solutions._cases import compute_squared_distances, draw_entries, iter_sizes

ROUND_OFF = 1e-8
# Two eigenvalues are negative, though the diagonal and the determinant are positive.
TWO_NEGATIVE = [[1, 2, 2], [2, 1, 2], [2, 2, 1]]


def _build_with_spectrum(rng: Random, spectrum: Any) -> Matrix:
    rotation = np.linalg.qr(rng.normal(size=(len(spectrum),) * 2))[0]
    K = rotation * spectrum @ rotation.T
    return np.asarray((K + K.T) / 2)


def _pad(corner: Any, n: int) -> Matrix:
    K = np.diag(np.arange(1.0, n + 1))
    K[: len(corner), : len(corner)] = corner
    return K


def _iter_matrices(rng: Random, n: int, large: int) -> Iterator[tuple[Matrix, str]]:
    k = float(rng.integers(2, 6))
    yield _pad([[k, -1], [-1, k]], n), ""
    yield _pad([[1, k], [k, 1]], n), ""
    yield _pad([[k, 1], [0, k]], n), ""  # either triangle alone is valid
    yield _pad([[k, 0], [1, k]], n), ""
    yield _pad([[0, 0], [0, k]], n), ""
    yield _pad([[0, 0], [0, -k]], n), ""  # no leading minor is negative
    yield _pad([[-1, 0], [0, -k]], n), ""  # the determinant is positive
    yield _pad([[k, 0], [0, -1e-13]], n), ""  # round-off that is the same on every machine
    yield _pad([[k, 1 + 1e-13], [1, k]], n), ""
    yield np.zeros((n, n)), ""
    yield _pad(TWO_NEGATIVE, max(n, 3)), ""
    for row, column in ((1, 2), (2, 1)):  # its first row and column agree
        K = _pad([[k]], max(n, 3))
        K[row, column] = 1
        yield K, ""
    positive = rng.uniform(1, 9, large)
    yield _build_with_spectrum(rng, positive), ""
    yield _build_with_spectrum(rng, np.r_[-0.02, positive[1:]]), ""
    yield _build_with_spectrum(rng, np.r_[-positive[:2], positive[2:]]), ""
    yield _build_with_spectrum(rng, positive) + np.eye(large, k=large - 1) * 0.5, ""
    features = rng.uniform(-2, 2, (large, 2 if large > 3 else 1))
    yield features @ features.T, "singular"


def generate_matrices(rng: Random) -> Cases:
    small = [(np.array([[k]]), "") for k in (float(rng.integers(1, 9)), -1.0, 0.0)]
    large = _iter_matrices(rng, int(rng.integers(4, 7)), int(rng.integers(7, 13)))
    for group, found in (
        ("up to 3 × 3", [*small, *_iter_matrices(rng, 2, 3)]),
        ("larger", [*large]),
    ):
        # Shuffled within each size, so that a list of answers cannot be learnt by heart.
        shuffled = [found[index] for index in rng.permutation(len(found))]
        for K, tag in sorted(shuffled, key=lambda entry: len(entry[0])):
            yield case(K, group=group, tag=tag)


@solves(is_valid_gram, cases=generate_matrices)
def check_gram(K: Matrix) -> bool:
    return bool(np.allclose(K, K.T) and eigvalsh(K).min() > -ROUND_OFF)


@mistake(is_valid_gram, credit=0.5)
def exact_symmetry(K: Matrix) -> bool:
    """You reject a matrix that differs from its transpose by round-off alone."""
    return bool(np.array_equal(K, K.T) and eigvalsh(K)[0] > -ROUND_OFF)


@mistake(is_valid_gram)
def diagonal_alone(K: Matrix) -> bool:
    """You accept any symmetric matrix without a negative entry on its diagonal. That is needed, but
    not enough."""
    return bool(np.allclose(K, K.T) and np.diag(K).min() > -ROUND_OFF)


@mistake(is_valid_gram)
def no_symmetry_test(K: Matrix) -> bool:
    """You accept a matrix that differs from its transpose. What does k(x, z) = k(z, x) require?"""
    return bool(eigvalsh(K)[0] > -ROUND_OFF)


@mistake(is_valid_gram, name="no-symmetry-test")
def _general_eigenvalues(K: Matrix) -> bool:
    return bool(np.linalg.eigvals(K).real.min() > -ROUND_OFF)


@mistake(is_valid_gram, name="no-symmetry-test", unsettled="singular")
def _nor_any_allowance(K: Matrix) -> bool:
    return bool(np.linalg.eigvals(K).real.min() >= 0)


@mistake(is_valid_gram, unsettled="singular")
def strictly_definite(K: Matrix) -> bool:
    """You reject singular matrices that are valid. Revisit the difference between definite and
    semidefinite."""
    return bool(np.allclose(K, K.T) and eigvalsh(K)[0] > 0)


@mistake(is_valid_gram, name="strictly-definite", unsettled="singular")
def _cholesky_alone(K: Matrix) -> bool:
    return bool(eigvalsh(K)[0] > 0)


@mistake(is_valid_gram, credit=0.5, unsettled="singular")
def no_allowance_for_round_off(K: Matrix) -> bool:
    """You reject a matrix that is semidefinite but for round-off. A computed quantity that should
    be zero needs a small allowance."""
    return bool(np.allclose(K, K.T) and eigvalsh(K)[0] >= 0)


def _check_minors(K: Matrix, orders: Any, least: float, symmetric: bool) -> bool:
    is_symmetric = np.allclose(K, K.T) or not symmetric
    return is_symmetric and all(det(K[:k, :k]) >= least for k in orders)


for least, symmetric in ((-ROUND_OFF, True), (0, True), (-ROUND_OFF, False), (0, False)):

    @mistake(is_valid_gram, unsettled="singular")
    def determinant_only(K: Matrix, least: float = least, symmetric: bool = symmetric) -> bool:
        """Your verdicts follow the sign of the determinant. A matrix that is not semidefinite can
        have a determinant of zero or more too."""
        return _check_minors(K, [len(K)], least, symmetric)

    @mistake(is_valid_gram, unsettled="singular")
    def leading_minors_only(K: Matrix, least: float = least, symmetric: bool = symmetric) -> bool:
        """You accept an indefinite matrix whose leading minors are all zero. That test settles
        definiteness, but not semidefiniteness."""
        return _check_minors(K, range(1, len(K) + 1), least, symmetric)


@mistake(is_valid_gram)
def entries_not_negative(K: Matrix) -> bool:
    """Your verdict follows the signs of the entries. Semidefiniteness is about vᵀKv, and inner
    products can be negative."""
    return bool(np.allclose(K, K.T) and K.min() >= 0)


@mistake(is_valid_gram, name="entries-not-negative")
def _entries_alone(K: Matrix) -> bool:
    return bool(K.min() >= 0)


def generate_point_sets(rng: Random) -> Cases:
    for step, d, group in iter_sizes():
        X = rng.integers(0, 2, (2 + step, d)) if step < 2 else rng.uniform(-1, 1, (2 + step, d))
        Z = np.vstack([X[0], X[0] + np.eye(d)[0] + np.eye(d)[1], X[-1] + np.eye(d)[-1]])
        Z = np.vstack([Z, rng.uniform(-1, 1, (step, d))]) if step else Z
        yield case(X.astype(float), Z.round(2), group=group)


@solves(gaussian_gram, cases=generate_point_sets)
def compute_gaussian_gram(X: Matrix, Z: Matrix) -> Matrix:
    return np.asarray(np.exp(-compute_squared_distances(X, Z)))


@mistake(gaussian_gram)
def norm_not_squared(X: Matrix, Z: Matrix) -> Matrix:
    """Your kernel is right at distance 1, but falls too slowly beyond. Look at the exponent."""
    return np.asarray(np.exp(-np.sqrt(compute_squared_distances(X, Z))))


@mistake(gaussian_gram)
def factor_half(X: Matrix, Z: Matrix) -> Matrix:
    """Your kernel is a wider Gaussian than this sheet's. Compare the exponent with the prompt."""
    return np.sqrt(compute_gaussian_gram(X, Z))


@mistake(gaussian_gram)
def sign(X: Matrix, Z: Matrix) -> Matrix:
    """Your kernel grows with distance, where a similarity should shrink."""
    return np.asarray(np.exp(compute_squared_distances(X, Z)))


def generate_derivation_points(rng: Random) -> Cases:
    for step, d, _ in iter_sizes():
        X = np.eye(3, 2) if (step, d) == (0, 2) else rng.uniform(-0.8, 0.8, (d + 1 + step, d))
        target, lengths = compute_gaussian_gram(X, X), np.exp(-(X**2).sum(axis=1))
        misses = [np.sqrt(target), np.outer(lengths, lengths) * np.exp(X @ X.T)]
        yield case(X, target=target, near_misses=np.array(misses))


@solves(gaussian_derivation, cases=generate_derivation_points)
def derive_gaussian(X: Matrix) -> list[Any]:
    return [(6, 2), (9, None), (7, np.exp(-(X**2).sum(axis=1)))]


@mistake(gaussian_derivation, symptom="not-positive")
def negative_factor(X: Matrix) -> list[Any]:
    """One step multiplies a kernel by a number that is not positive, which no rule allows. Expand
    the squared distance, and watch the signs."""
    return [(6, -2), *derive_gaussian(X)[1:]]


@mistake(gaussian_derivation, symptom="factor")
def factor_left_out(X: Matrix) -> list[Any]:
    """The cross term in your exponent is too small. Expand the squared distance again."""
    return derive_gaussian(X)[1:]


@mistake(gaussian_derivation, symptom="order")
def steps_out_of_order(X: Matrix) -> list[Any]:
    """These are the right steps in the wrong order. Each acts on the result of the one before."""
    return derive_gaussian(X)[::-1]


def generate_scalings(rng: Random) -> Cases:
    for step, d, group in iter_sizes():
        Phi, c = draw_entries(rng, step, d + 1 + step, d), float((4, 9, 0.25, 2.5, 7)[step % 5])
        yield case(Phi, c, group=group, gram=c * Phi @ Phi.T)


@solves(scaled_features, cases=generate_scalings)
def scale_features(Phi: Matrix, c: float) -> Matrix:
    return np.asarray(np.sqrt(c) * Phi)


@mistake(scaled_features)
def c_for_its_root(Phi: Matrix, c: float) -> Matrix:
    """Your Gram matrix is scaled by c twice: a factor on the features enters both sides of the
    inner product."""
    return c * Phi


@mistake(scaled_features)
def gram_for_features(Phi: Matrix, c: float) -> Matrix:
    """This is the new Gram matrix itself. Return features whose inner products give it."""
    return np.asarray(c * Phi @ Phi.T)


@mistake(scaled_features)
def divided(Phi: Matrix, c: float) -> Matrix:
    """Your kernel shrinks as c grows."""
    return np.asarray(Phi / np.sqrt(c))


def generate_weightings(rng: Random) -> Cases:
    for step, d, group in iter_sizes():
        Phi, f = draw_entries(rng, step, d + 1 + step, d), draw_entries(rng, step, d + 1 + step)
        f[:2] = 2, -3
        yield case(Phi, f, group=group, gram=np.outer(f, f) * (Phi @ Phi.T))


@solves(weighted_features, cases=generate_weightings)
def compute_weighted_features(Phi: Matrix, f: Vector) -> Matrix:
    return np.asarray(f[:, None] * Phi)


@mistake(weighted_features, symptom="not-finite")
def root_of_f(Phi: Matrix, f: Vector) -> Matrix:
    """Your result is not finite, and f may be negative. Here each side of the inner product has an
    f of its own."""
    return compute_weighted_features(Phi, np.sqrt(f))


@mistake(weighted_features)
def sign_of_f_lost(Phi: Matrix, f: Vector) -> Matrix:
    """This is right only where f keeps one sign. Two points whose signs differ need a minus."""
    return compute_weighted_features(Phi, abs(f))


@mistake(weighted_features)
def f_once_in_all(Phi: Matrix, f: Vector) -> Matrix:
    """Your Gram matrix has too low a power of f. Each side of the inner product has its own f."""
    return compute_weighted_features(Phi, np.sqrt(abs(f)))


@mistake(weighted_features, symptom="ValueError")
def along_columns(Phi: Matrix, f: Vector) -> Matrix:
    """It raises a ValueError. If that is about shapes: f has an entry for each row, and numpy
    matches the last axis."""
    return np.asarray(f * Phi)


@mistake(weighted_features, name="gram-for-features")
def _weighted_gram(Phi: Matrix, f: Vector) -> Matrix:
    """This is the new Gram matrix itself. Return features whose inner products give it."""
    return np.asarray(np.outer(f, f) * (Phi @ Phi.T))


def generate_quadratic_forms(rng: Random) -> Cases:
    for tag in ("definite", "singular"):
        for step in range(10):
            d = 2 + step // 3
            root = draw_entries(rng, step, d, d if tag == "definite" else d - 1, size=2)
            A = root @ root.T + np.eye(d) * (tag == "definite")
            if tag == "singular" and step % 3 < 2:  # settled on any machine: zero, or just below
                A = np.pad(A[1:, 1:], (1, 0))
                A[0, 0] = -1e-14 * (step % 3)
            X = draw_entries(rng, step, d + 1 + step, d)
            yield case(X, A, group=f"A is {tag}", tag=tag, gram=X @ A @ X.T)


@solves(quadratic_form_features, cases=generate_quadratic_forms)
def compute_quadratic_features(X: Matrix, A: Matrix) -> Matrix:
    values, vectors = eigh(A)
    return np.asarray(X @ vectors * np.sqrt(np.maximum(values, 0)))


@mistake(quadratic_form_features)
def a_for_its_root(X: Matrix, A: Matrix) -> Matrix:
    """Your Gram matrix has A in it twice. Each side of the inner product should carry half of A."""
    return np.asarray(X @ A)


@mistake(quadratic_form_features, name="a-for-its-root")
def _eigenvalues_for_their_roots(X: Matrix, A: Matrix) -> Matrix:
    values, vectors = eigh(A)
    return np.asarray(X @ vectors * values)


@mistake(quadratic_form_features)
def entrywise_root(X: Matrix, A: Matrix) -> Matrix:
    """The roots of A's entries do not make a matrix whose square is A."""
    return np.asarray(X @ np.sqrt(abs(A)))


@mistake(quadratic_form_features, credit=0.5, symptom="LinAlgError", only_on="singular")
def cholesky_on_singular(X: Matrix, A: Matrix) -> Matrix:
    """This is right for definite A, and raises a LinAlgError for a singular one."""
    return np.asarray(X @ cholesky(A))


@mistake(quadratic_form_features, credit=0.5, symptom="not-finite", only_on="singular")
def root_of_round_off(X: Matrix, A: Matrix) -> Matrix:
    """You get NaN for singular A: round-off can put an eigenvalue of zero just below zero."""
    values, vectors = eigh(A)
    return np.asarray(X @ vectors * np.sqrt(values))


rubric(
    ex1_proof,
    r"""
    A function is a valid kernel exactly when it is an inner product of features. Write
    $k_1(x, x') = \psi(x)^\top \psi(x')$ and $k_3(u, u') = \chi(u)^\top \chi(u')$.

    - Rule 6: $c\,k_1$ has the features $\sqrt{c}\,\psi(x)$, which are real because $c > 0$.
    - Rule 7: $f(x) k_1(x, x') f(x')$ has the features $f(x)\,\psi(x)$.
    - Rule 12: $k_3(\phi(x), \phi(x'))$ has the features $\chi(\phi(x))$.
    - Rule 13: $A = U \Lambda U^\top$ with $\Lambda \ge 0$, so $x^\top A x'$ has the features
      $\Lambda^{1/2} U^\top x$.

    (Showing $v^\top K v \ge 0$ for each Gram matrix is equally good.)

    Since $\|x - x'\|^2 = x^\top x - 2 x^\top x' + x'^\top x'$,
    $$\exp(-\|x - x'\|^2) = f(x) \exp(2 x^\top x') f(x'), \qquad f(x) = \exp(-\|x\|^2).$$
    The linear kernel is valid (rule 13, $A = I$), and so in turn are $2 x^\top x'$ (rule 6), its
    exponential (rule 9) and the whole product (rule 7).
    """,
    {
        "Rules 6 and 7 are proved, by features or by the quadratic form": 1,
        "Rules 12 and 13 are proved, and 13 uses that A is semidefinite": 1,
        "The Gaussian kernel is factored, and each step names its rule": 1,
    },
)
