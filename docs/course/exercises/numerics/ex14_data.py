"""Data files and given code.

`drop.csv` holds made-up heights, in metres, of a ball that is dropped from rest.
"""

from grader import data, given, np, value

data("drop.csv")


@given
def read_drop():
    # The first row names the columns.
    return np.loadtxt("drop.csv", delimiter=",", skiprows=1, unpack=True)


gravity = value("Fit $h = h_0 - g t^2 / 2$ to the data by least squares. What is $g$?")
