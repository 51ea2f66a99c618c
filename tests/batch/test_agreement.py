"""A batch warns when many students agree with each other, and not with the reference."""

import pytest

from support.results import Results
from support.samples import SIGNED_DISTANCE

WARNING = "The reference or the prompt may be at fault"
RIGHT = "return x + 4"


def grade_class(results, bodies):
    sources = (f"def four(x):\n    {body}\n" if body else "def one(x): return 0" for body in bodies)
    return results.run_batch({f"class/s{n:02}.py": source for n, source in enumerate(sources)})


@pytest.mark.parametrize(
    "wrong",
    [
        ["return x + 5", "return 5 + x", "return (x / 3 + 5 / 3) * 3"],
        ["return [x, 4]", "return [x, 2 + 2]", "return [x + 0, 4]"],
    ],
    ids=["values", "shapes"],
)
def test_a_quarter_of_those_who_answered(results, wrong):
    summary = grade_class(results, [*wrong, *[RIGHT] * 9, None, None])
    assert f"{WARNING} four 3 of 12 answers have the same wrong outputs as s00's" in summary
    assert list(results.read_column("four").values()) == ["0"] * 3 + ["4"] * 9 + ["0"] * 2


@pytest.mark.parametrize(
    "bodies",
    [
        ["return x + 5"] * 3 + [RIGHT] * 10,
        ["return x + 5"] * 2 + [RIGHT],
        ["return x + 5", "return x + 6", "return x + 7"],
        ["return [x, 1]", "return [x, 2]", "return [x, 3]"],
        ["return x.missing"] * 4,
        ["x + 4"] * 4,
    ],
    ids=["under a quarter", "a pair", "other values", "other lists", "exception", "no return"],
)
def test_no_agreement(results, bodies):
    assert WARNING not in grade_class(results, bodies)


def test_a_listed_mistake_is_no_agreement_but_another_value_is(course, tmp_path):
    entries = {f"class/s{n}.py": f"{SIGNED_DISTANCE}ex11_bias = 17" for n in "abcd"}
    warning = Results(tmp_path, course).run_batch(entries).partition(WARNING)[2]
    assert "ex11_bias 4 of 4" in warning and "point_plane_distance" not in warning
