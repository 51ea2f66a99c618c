"""An example of wrong work: with C = 10, the margin is not hard."""

from sklearn.svm import SVC


def max_margin_hyperplane(X, t):
    model = SVC(kernel="linear", C=10).fit(X, t)
    return model.coef_[0], model.intercept_[0]
