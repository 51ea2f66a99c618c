r"""Building kernels.

A function $k$ is a *valid kernel* if every Gram matrix $K_{nm} = k(x_n, x_m)$ is symmetric and
positive semidefinite. If $k_1$, $k_2$ and $k_3$ are valid, so is each of these. The rules
are numbered from 6 to 15, and answers refer to them by these numbers.

| Rule | $k(x, x')$ | Condition |
|---|---|---|
| 6 | $c\,k_1(x, x')$ | $c > 0$ |
| 7 | $f(x)\,k_1(x, x')\,f(x')$ | $f$ is any real function |
| 8 | $q(k_1(x, x'))$ | $q$ is a polynomial with coefficients $\ge 0$ |
| 9 | $\exp k_1(x, x')$ | |
| 10 | $k_1(x, x') + k_2(x, x')$ | |
| 11 | $k_1(x, x')\,k_2(x, x')$ | |
| 12 | $k_3(\phi(x), \phi(x'))$ | $\phi$ is any map into $\mathbb{R}^M$ |
| 13 | $x^\top A x'$ | $A$ is symmetric and positive semidefinite |
| 14 | $k_1(x_a, x_a') + k_2(x_b, x_b')$ | $x_a$ and $x_b$ are parts of $x$ |
| 15 | $k_1(x_a, x_a')\,k_2(x_b, x_b')$ | $x_a$ and $x_b$ are parts of $x$ |

Throughout the sheet, arrays hold floats, the rows of a matrix are points, and labels are $\pm 1$.
"""

from typing import Annotated, Any

from exercises._checks import draw_eigenvector, require_close
from exercises.ps4._derivations import coerce_steps, verify_derivation
from grader import Matrix, Vector, Wrong, close_to, function, np, require_shape, verified, written


def _is_the_verdict(answer: bool, expected: bool, K: Matrix) -> None:
    if answer == expected:
        return
    if expected:
        why = "K is symmetric and, up to round-off, has no negative eigenvalue."
    else:
        why = "K has a negative eigenvalue." if np.allclose(K, K.T) else "K is not symmetric."
    raise Wrong(f"It should be {expected}: {why}", "", lambda: draw_eigenvector(K))


def _has_gram(R: Matrix, gram: Matrix) -> None:
    require_shape(R, (len(gram), None))
    require_close(R @ R.T, gram, "R @ R.T is not the new kernel's Gram matrix.")


@function(compare=verified(_is_the_verdict, same=close_to()))
def is_valid_gram(K: Matrix) -> bool:
    """Return whether the square matrix `K` could be the Gram matrix of a valid kernel.

    `K` may carry round-off, of about $10^{-12}$. A matrix that is not valid misses by 0.01 or more.
    """


@function()
def gaussian_gram(X: Matrix, Z: Matrix) -> Matrix:
    r"""Return the (n, m) matrix of $k(x, z) = \exp(-\|x - z\|^2)$, for the n rows of `X` and the
    m rows of `Z`."""


@function(compare=verified(verify_derivation))
def gaussian_derivation(X: Matrix) -> Annotated[Any, coerce_steps]:
    r"""Return a list of `(rule, argument)` steps that turns the linear Gram matrix $XX^\top$ into
    the Gram matrix of $\exp(-\|x - x'\|^2)$. The steps are applied in order, and each rule's
    condition is checked.

    Use rules 6 to 9. The argument of rule 6 is $c$; of rule 7, the (n,) array of $f(x_i)$; of
    rule 8, the coefficients of $q$, lowest power first; and of rule 9, `None`.
    """


@function(compare=verified(_has_gram))
def scaled_features(Phi: Matrix, c: float) -> Matrix:
    r"""Rule 6. The rows of `Phi` (n, d) are features for $k_1$. Return features for $c\,k_1$: any
    matrix $R$ with n rows for which $RR^\top$ is the new Gram matrix."""


@function(compare=verified(_has_gram))
def weighted_features(Phi: Matrix, f: Vector) -> Matrix:
    r"""Rule 7. The rows of `Phi` (n, d) are features for $k_1$, and `f` (n,) holds $f(x_i)$. Return
    any $R$ with n rows for which $RR^\top$ is the Gram matrix of $f(x)\,k_1(x, x')\,f(x')$."""


@function(compare=verified(_has_gram))
def quadratic_form_features(X: Matrix, A: Matrix) -> Matrix:
    r"""Rule 13. `X` is (n, d), and `A` (d, d) is symmetric and positive semidefinite, up to
    round-off; it may be singular. Return any $R$ with n rows for which $RR^\top$ is the Gram matrix
    of $x^\top A x'$."""


ex1_proof = written(
    r"""Prove rules 6, 7, 12 and 13. Then use the rules to show that
    $k(x, x') = \exp(-\|x - x'\|^2)$ is a valid kernel."""
)
