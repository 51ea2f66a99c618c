"""An example of wrong work: the sample's mean stands in for the centre of the disc."""


def ex5_map(X):
    return ((X - X.mean(axis=0)) ** 2).sum(axis=1)
