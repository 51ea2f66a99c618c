from exercises.numerics.ex14_data import gravity, read_drop
from grader import np, solves


@solves(gravity)
def fitted():
    time, height = read_drop()
    return -2 * np.polyfit(time**2, height, 1)[0]
