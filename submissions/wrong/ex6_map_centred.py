"""An example of wrong work: the sample's mean stands in for the origin."""


def ex6_map(X):
    return (X - X.mean(axis=0)).prod(axis=1, keepdims=True)
