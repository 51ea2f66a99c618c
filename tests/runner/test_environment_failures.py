"""An environment failure on the grading machine never gives a student a zero."""

import pytest

from support.samples import BIAS, DISTANCE, SIGNED_DISTANCE


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("import absent_package\nx = absent_package.x", "absent_package"),
        ("x = open('/content/drive/MyDrive/data.csv').read()", "Drive"),
        ("import subprocess\nx = subprocess.check_output(['true'])", "another process"),
    ],
)
def test_an_environment_failure_is_pending_and_never_zero(grade_work, statement, named):
    graded = grade_work(f"{statement}\ndef slacks(*_): return x\n{BIAS}")
    assert graded.statuses == {"slacks": "pending", "svm_bias": "pass"}
    assert (graded["slacks"].score, graded["slacks"].reason) == (None, "environment")
    assert named in graded["slacks"].message and graded.report.exit_status == 2


@pytest.mark.parametrize(
    "work",
    [
        "ex8_distances = [0, 0, 0]\nex8_distances[:] = absent_package.x",
        "found = []\nfor n in range(3): found.append(absent_package.x)\nex8_distances = found",
        "class Model:\n    def fit(self): self.x = absent_package.x\n"
        "model = Model()\nmodel.fit()\nex8_distances = model.x",
    ],
)
def test_what_a_missing_package_leaves_unfinished_is_pending(grade_work, work):
    unrelated = "math.sqrt(absent_package.x)\nb = [1]\nabsent_package.f(b)\nex7_w0 = math.e * b[0]"
    graded = grade_work(f"import math, absent_package\n{work}\n{unrelated}")
    assert graded.statuses == {"ex8_distances": "pending", "ex7_w0": "fail"}


GUARDED = "try:\n    import absent_package\n    found = True\nexcept ImportError:\n    {}\n"


@pytest.mark.parametrize(
    "work",
    [
        GUARDED.format("pass") + "def slacks(*_): return absent_package.x",
        GUARDED.format("absent_package = None") + "def slacks(*_): return absent_package.x",
        GUARDED.format("found = False") + "f = lambda: found or [1]\ndef slacks(*_): return f()",
        "try:\n    from absent_package import x\n    def slacks(*_): return x\nexcept: pass",
        "def slacks(*_):\n    try: import absent_package\n    except ImportError: return None",
    ],
)
def test_a_missing_package_is_pending_though_its_error_is_caught(grade_work, work):
    graded = grade_work(work + SIGNED_DISTANCE + BIAS)
    assert graded.statuses == {
        "svm_bias": "pass",
        "slacks": "pending",
        "point_plane_distance": "partial",
    }
    assert graded["slacks"].package == "absent_package"


@pytest.mark.parametrize(
    ("guard", "function", "status"),
    [
        (GUARDED.format("found = False"), DISTANCE, "pass"),
        (GUARDED.format("found = print"), SIGNED_DISTANCE, "partial"),
        (
            GUARDED.format("found = False").replace("absent_package", "google.colab"),
            SIGNED_DISTANCE,
            "partial",
        ),
    ],
)
def test_work_that_does_without_a_package_is_graded(grade_work, guard, function, status):
    graded = grade_work(guard + function.replace("return", "found; return"))
    assert graded.statuses == {"point_plane_distance": status}
