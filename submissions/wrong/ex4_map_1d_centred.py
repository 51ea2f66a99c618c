"""An example of wrong work: the image of a point depends on the other points."""


def ex4_map_1d(x):
    return (x - x.mean()) ** 2
