"""An example: a complete, right submission for hw2."""

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

# ## Problem 1


def simulate_labels(n, w, seed):
    generator = np.random.RandomState(seed)
    X = 2 * generator.rand(n, 2) - 1
    return X, 2 * generator.binomial(1, 0.05 + 0.9 * (X.dot(w) > 0)) - 1


def soft_margin_svm(K, y, C):
    model = SVC(C=C, kernel="precomputed").fit(K, y)
    a = np.zeros(len(y))
    a[model.support_] = np.abs(model.dual_coef_[0])
    return a, model.intercept_[0]


def svm_experiment(X, y, X_test, y_test, gamma, C):
    model = SVC(C=C, kernel="linear") if gamma is None else SVC(C=C, gamma=gamma)
    model.fit(X, y)
    return len(model.support_), 1 - model.score(X_test, y_test)


def holdout_predictions(X, y, X_test):
    centre, spread = X.mean(axis=0), X.std(axis=0)
    train, test = (X - centre) / spread, (X_test - centre) / spread
    models = SVC(kernel="linear"), LogisticRegression(max_iter=1000)
    return [model.fit(train, y).predict(test) for model in models]


p1_report = """
This example stands in for a report, which would show plots of the boundary for several kernels and
values of C, a table of support vectors and test errors, and a cross-validated comparison with
logistic regression.
"""

# ## Problem 2

p2a_valid = "c"


def constant_rkhs_norm(v, c):
    return (v * v / c) ** 0.5


p2a_proof = r"""
The Gram matrix $c \mathbf{1}\mathbf{1}^\top$ has the eigenvalues $nc$ and 0, so it is valid just
when $c \ge 0$. The sections $k(x, \cdot)$ span the constants, and
$\langle c, c\rangle = k(x, x) = c$ gives $\|v\|^2 = v^2 / c$.
"""

p2b_counterexample = ([[1, 3], [3, 9]], [[9, 3], [3, 1]])


def conditioned_gram(K, K_ux, K_uu):
    return K_uu - K_ux.dot(np.linalg.inv(K)).dot(K_ux.T)


p2c_proof = r"""
Let $Q$ project onto the complement of the span of the $\phi(x_i)$, so that
$Q = I - \Phi^\top K^{-1} \Phi$. Then $\tilde{k}(u, v) = \langle Q\phi(u), Q\phi(v)\rangle$, an
inner product of features, and so a kernel.
"""

# ## Problem 3


def nu_svr_dual_set(C, nu, n):
    return [C / n, nu * C]


def nu_svr_dual(X, y, C, nu):
    n = len(y)
    box, radius = nu_svr_dual_set(C, nu, n)

    def objective(parts):
        alpha = parts[:n] - parts[n:]
        w = alpha.dot(X)
        slope = X.dot(w) - y
        return w.dot(w) / 2 - alpha.dot(y), np.concatenate([slope, -slope])

    budget = {"type": "ineq", "fun": lambda parts: radius - parts.sum()}
    found = minimize(
        objective, np.zeros(2 * n), jac=True, bounds=[(0, box)] * (2 * n), constraints=budget
    )
    return found.x[:n] - found.x[n:]


def nu_svr(X, y, C, nu):
    w = nu_svr_dual(X, y, C, nu).dot(X)
    residuals = np.abs(y - X.dot(w))
    return w, min([0, *residuals], key=lambda e: nu * e + np.clip(residuals - e, 0, None).mean())


p3a_proof = r"""
With $\varepsilon > 0$, stationarity gives $\|\alpha\|_1 = C\nu$. Each $|\alpha_i| \le C/n$, so at
least $\nu n$ are not zero. A point outside the tube has $|\alpha_i| = C/n$, so at most $\nu n$ are.
"""

p3b_proof = r"""
Write $C\nu\varepsilon + \frac{C}{n}\sum_i (|r_i| - \varepsilon)_+$ as a maximum over multipliers
$|\alpha_i| \le C/n$ of $\alpha^\top r + \varepsilon (C\nu - \|\alpha\|_1)$. Its minimum over
$\varepsilon \ge 0$ is finite only if $\|\alpha\|_1 \le C\nu$, and the minimum over $w$ is at
$w = X^\top\alpha$, which leaves the stated objective.
"""

# ## Problem 4


def most_violated(X, y, w):
    shortfall = 1 - X.dot(w) * y
    return (shortfall > 0).astype(int), np.clip(shortfall, 0, None).sum() / len(y)


p4a_proof = r"""
For fixed $w$ the best $\xi$ is $\max_b J(b)$. The sum separates, so this is the mean hinge loss,
and the two objectives are the same function of $w$.
"""


def solve_cuts(slopes, heights, C):
    found = minimize(
        lambda z: z[1:].dot(z[1:]) / 2 + C * z[0],
        np.zeros(slopes.shape[1] + 1),
        constraints={"type": "ineq", "fun": lambda z: z[0] + slopes.dot(z[1:]) - heights},
    )
    return found.x[1:], found.x[0]


def cutting_plane_svm(X, y, C, eps):
    w, xi, cuts = np.zeros(X.shape[1]), 0, [np.zeros(len(y))]
    b, loss = most_violated(X, y, w)
    while loss > xi + eps:
        cuts.append(b)
        w, xi = solve_cuts((np.array(cuts) * y).dot(X) / len(y), np.mean(cuts, axis=1), C)
        b, loss = most_violated(X, y, w)
    return w, xi, cuts


p4b_proof = r"""
Dropping constraints cannot raise the minimum, so $\frac{1}{2}\|w\|^2 + C\xi \le P^*$. At the stop
the mean hinge loss is at most $\xi + \varepsilon$, so $P(w) \le P^* + C\varepsilon$.
"""


def sparse_cut(X, y, w):
    inside = y * X.dot(w) < 1
    return X[inside].T.dot(y[inside]) / len(y), inside.sum() / len(y)


p4c_description = r"""
The margins and the cut each touch every non-zero entry once: $O(sn)$. The inner problem is solved
in its dual, from the products of the cuts, and its size is the number of iterations, a constant.
"""
