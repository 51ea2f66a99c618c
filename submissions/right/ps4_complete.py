"""An example: a complete, right submission for ps4."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

# ## Exercise 1


def is_valid_gram(K):
    if np.abs(K - K.T).max() > 1e-9:
        return False
    return np.all(np.linalg.eigvalsh(K) >= -1e-9)


def gaussian_gram(X, Z):
    return np.exp(-cdist(X, Z, "sqeuclidean"))


def gaussian_derivation(X):
    damping = [np.exp(-row.dot(row)) for row in X]
    return [(8, [0, 2]), (9, None), (7, damping)]


def scaled_features(Phi, c):
    return Phi * c**0.5


def weighted_features(Phi, f):
    return np.diag(f).dot(Phi)


def quadratic_form_features(X, A):
    U, s, _ = np.linalg.svd(A)
    return X.dot(U).dot(np.diag(s**0.5))


ex1_proof = r"""
For any vector $v$: rule 6 gives $v^\top (cK) v = c\,v^\top K v \ge 0$. Rule 7 gives $u^\top K u$
with $u_n = f(x_n) v_n$. In rule 12 the matrix is a Gram matrix of $k_3$, at the points
$\phi(x_n)$. Rule 13 gives $(X^\top v)^\top A (X^\top v) \ge 0$.

The Gaussian is $e^{-\|x\|^2} e^{2 x^\top x'} e^{-\|x'\|^2}$: apply rules 6, 9 and 7 to the linear
kernel.
"""

# ## Exercise 2


def kernel_nearest_neighbor(K, K_new, t):
    return [t[np.argmax(row - K.diagonal() / 2)] for row in K_new]


ex2_derivation = r"""
$\|x - x_n\|^2 = \langle x, x\rangle - 2\langle x, x_n\rangle + \langle x_n, x_n\rangle$. Replace
each product by $k$ and drop the constant: choose the $n$ with least $k(x_n, x_n) - 2k(x, x_n)$.
"""

# ## Exercise 3


def representer_split(Phi, w):
    inverse = np.linalg.pinv(Phi)
    return w.dot(inverse), w - inverse.dot(Phi).dot(w)


ex3_proof = r"""
Let $p$ be the projection of $w$ on the span. Every $w^\top\phi_n$ equals $p^\top\phi_n$, while
$\|w\|^2 = \|p\|^2 + \|w - p\|^2$. So $J(p) < J(w)$ unless $w = p$.
"""

# ## Exercises 4 to 6


def ex4_map_1d(x):
    return x * (x - 2)


def ex4_map_2d(x):
    return np.stack([x, (x - 1) ** 2], axis=1)


def ex5_map(X):
    return np.hypot(X[:, 0], X[:, 1])


def ex6_map(X):
    u, v = X.T
    return np.stack([u * u, 2**0.5 * u * v, v * v], axis=1)


def ex6_kernel(X, Z):
    return np.inner(X, Z) ** 2


# ## Exercise 7


def jaakkola_solution(x1, x2):
    low, high = (np.array([1, x * 2**0.5, x * x]) for x in (x1, x2))
    half = np.linalg.norm(high - low) / 2
    w = (high - low) / (2 * half**2)
    return w, -1 - w.dot(low), half


ex7_direction = [0, 2, 2]
ex7_margin = "sqrt(2)"
ex7_w = (0, 1 / 2, 1 / 2)
ex7_w0 = -1


def ex7_f(x):
    return x * x / 2 + x / 2**0.5 - 1


# ## Exercise 8


def point_plane_distance(point, normal, offset):
    return np.linalg.norm(point - project_onto_plane(point, normal, offset))


ex8_distances = [5, 7, 3]

# ## Exercise 9


def svm_qp(X, t):
    size = X.shape[1] + 1
    P = 2 * np.identity(size)
    P[-1, -1] = 0
    rows = [np.append(x, 1) * label for x, label in zip(X, t, strict=True)]
    return P, np.zeros(size), np.array(rows), np.ones(len(t))


ex9_proof = r"""
The distance to the nearest point is $\min_n t_n y(x_n) / \|w\|$, which does not change with the
scale of $(w, b)$. Choose the scale that makes the numerator 1. Then the largest distance has the
least $\|w\|^2$, a convex quadratic, under the linear constraints $t_n y(x_n) \ge 1$.
"""

# ## Exercise 10


def project_onto_plane(point, normal, offset):
    length = np.linalg.norm(normal)
    unit = normal / length
    return point - unit * (unit.dot(point) + offset / length)


ex10_proof = r"""
$w^\top x_1 = -b = w^\top x_2$, so $w^\top (x_1 - x_2) = 0$. This holds for any two points of the
hyperplane, so $w$ is normal to it.
"""

# ## Exercise 11


def svm_bias(X, t, a):
    m = np.argmax(a)
    return t[m] - np.sum(a * t * X.dot(X[m]))


def svm_decision(X, t, a, b, Z):
    return np.einsum("n,n,nd,md->m", a, t, X, Z) + b


ex11_support_vectors = [4, 6, 7]
ex11_bias = -4
ex11_value = "-1/2"
ex11_class = "b"
ex11_hyperplane = ([1, 1], -8)


def ex11_plot(ax):
    ax.plot([1, 2, 3, 3], [2, 2, 1, 3], "bs")
    ax.plot([2, 4, 6, 6], [9, 6, 4, 5], "ro")
    ax.plot([0, 8], [8, 0], "k")


# ## Exercise 12


def max_margin_hyperplane(X, t):
    P, _, G, h = svm_qp(X, t)
    found = minimize(
        lambda z: z.dot(P).dot(z) / 2,
        np.zeros(len(P)),
        jac=P.dot,
        constraints={"type": "ineq", "fun": lambda z: G.dot(z) - h, "jac": lambda z: G},
    )
    return found.x[:-1], found.x[-1]


ex12_hyperplane = ([1, -1], -0.5)
ex12_margin = "sqrt(2)/4"
ex12_support_vectors = {2, 3, 5, 6}
ex12_moved_hyperplane = ex12_hyperplane
ex12_dual = ([0, 3, 1, 0, 2, 2, 0], 1)
ex12_dual_proof = r"""
Only rows 2, 3, 5 and 6 are on the margins. $3(2,2) + (4,4) - 2(2,1) - 2(4,3) = (-2, 2) = w$, the
signed multipliers sum to zero, and none is negative. There are four unknowns and three equations,
so they are not unique: $(4, 0, 3, 1)$ works too.
"""


def ex12_plot(ax):
    ax.plot([3, 2, 4, 1], [4, 2, 4, 4], "ro")
    ax.plot([2, 4, 4], [1, 3, 1], "bs")
    ax.plot([2, 4, 2, 4], [2, 4, 1, 3], "ko", markersize=14, markerfacecolor="none")
    for drop, style in ((0, "k--"), (0.5, "k"), (1, "k--")):
        ax.plot([0, 5], [-drop, 5 - drop], style)


# ## Exercises 13 to 16


def margin_from_multipliers(a):
    return sum(a) ** -0.5


ex13_proof = r"""
The dual optimum $\sum_n a_n - \frac{1}{2}\|w\|^2$, with $w = \sum_n a_n t_n x_n$ and
$\sum_n a_n t_n = 0$, equals the primal optimum $\frac{1}{2}\|w\|^2$. So
$\sum_n a_n = \|w\|^2 = 1 / \rho^2$.
"""


def two_point_hyperplane(x_pos, x_neg):
    w = (x_pos - x_neg) * 2 / np.sum((x_pos - x_neg) ** 2)
    return w, 1 - w.dot(x_pos)


ex14_proof = r"""
In the dual, $a_+ = a_- = a$, and $2a - \frac{1}{2} a^2 \|x_+ - x_-\|^2$ has its one maximum at
$a = 2 / \|x_+ - x_-\|^2$. That fixes $w = a (x_+ - x_-)$, and $y(x_+) = 1$ fixes $b$. The
dimension plays no part.
"""


def slacks(X, t, w, b):
    return np.clip(1 - t * (X.dot(w) + b), 0, None)


ex15_cases = ["c", "a", "b"]
ex16_matching = ["d", "b", "e", "a", "c"]
ex16_reasons = """
Panels 2 and 4 are straight, and the smaller C has more support vectors (4). Panel 5 is a conic.
The narrow Gaussian makes islands, with nearly every point a support vector (1); the wide one is
smooth (3).
"""
