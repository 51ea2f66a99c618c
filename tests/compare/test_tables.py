"""Tables: comparisons by column, pandas objects for verifiers, and labels in a student copy."""

import sys
import zipfile

import pytest

from grader import only_columns
from grader.answer_key.sheet_key import list_stored_keys
from grader.model.answer_key import ItemKey
from grader.model.errors import CourseError
from grader.serialization import exact

from support.commands import run_command, run_grade

EXERCISE = '''
def is_double(table, t):
    require(table.index.dtype.kind == "i", "The labels are not integers.")
    require(np.allclose(table["b"][t.index], 2 * t["a"]), "b is not twice a.")
    require(np.allclose(numbers(table["a"][t.index]), t["a"]), "a is changed.")

def compute_error(series, t):
    return 1 + ((series.to_numpy() - t["a"].to_numpy()) ** 2).sum()

@function(compare=each(b=close_to(0.01)))
def loose(t: Table) -> Table:
    """Add b."""

@function(compare=only_columns("b"))
def added(t: Table) -> Table:
    """Add b."""

@function(compare=each(table=only_columns("b", compare=in_order())), parts="table total")
def nested(t: Table) -> tuple[Table, Scalar]:
    """Add b, and sum a."""

@function(compare=verified(is_double))
def checked(t: Table) -> Table:
    """Add b."""

@function(compare=optimal(compute_error))
def nearest(t: Table) -> Series:
    """Return a."""

column = value("Add b.", Table, compare=only_columns("b"))
rough = value("Add b.", Table, compare=each(b=close_to(0.5)))
total = value("The sum of b.")
'''
SHARED = """
import pandas as pd
T = pd.DataFrame(dict(a=[1.5, 2.5, 4.0], name=list("xyz")), index=[30, 10, 20])
def add_b(t, factor=2): return t.assign(b=factor * t["a"])
"""
SOLUTION = f"""{SHARED}
def tables(rng):
    return (case(T.assign(a=rng.random(3) + 1)) for _ in range(4))

def triple(t):
    "It is three times a."
    return add_b(t, 3)

for item in (loose, added, checked):
    solves(item, cases=tables)(lambda t: add_b(t))
    mistake(item, credit=0.5)(triple)
solves(nested, cases=tables)(lambda t: (add_b(t), t["a"].sum()))
solves(nearest, cases=tables)(lambda t: t["a"])
solves(total)(lambda: 16)
follows(total)(lambda column: column["b"].sum())
for item in (column, rough):
    solves(item)(lambda: add_b(T))

    @mistake(item, credit=0.5)
    def tripled():
        "It is three times a."
        return add_b(T, 3)
"""


def grade_statuses(course, **answers):
    """Grade the expressions `answers`, in which `t` is a function's argument or else `T`."""
    lines = (
        f"def {name}(t): return {code}"
        if course.sheet.items[name].takes_cases
        else f"t = T\n{name} = {code}"
        for name, code in answers.items()
    )
    return {name: r.status for name, r in course.grade_items(SHARED + "\n".join(lines)).items()}


def test_each_compares_a_table_by_column(create_course):
    course = create_course(EXERCISE, SOLUTION)
    for code, expected in {
        "add_b(t, 2.005).iloc[::-1, ::-1]": "pass",
        "add_b(t, 2.3)": "fail",
        "add_b(t).assign(a=t.a * 1.005)": "fail",
        "add_b(t).assign(name='x')": "fail",
        "add_b(t)[['b']]": "fail",
        "add_b(t).reset_index(drop=True)": "fail",
        "add_b(t, 3)": "partial",
    }.items():
        statuses = grade_statuses(course, loose=code, rough=code)
        assert statuses == {"loose": expected, "rough": expected}, code


def test_only_the_chosen_columns_are_compared(create_course, tmp_path):
    course = create_course(EXERCISE, SOLUTION)
    for copy in (course, course.build_student_copy(tmp_path / "copy")):
        for code, expected in {
            "add_b(t).assign(a=0, c='more')": "pass",
            "add_b(t)[['b']]": "pass",
            "2 * t.a.sort_index()": "pass",
            "t": "fail",
            "t.a": "fail",
            "3 * t.a": "partial",
        }.items():
            statuses = grade_statuses(copy, added=code, column=code)
            assert statuses == {"added": expected, "column": expected}, code
        assert grade_statuses(copy, nested="2 * t.a, t.a.sum()") == {"nested": "pass"}
        assert grade_statuses(copy, nested="2 * t.a[::-1], t.a.sum()") == {"nested": "fail"}
        assert grade_statuses(copy, column="3 * t.a", total="24")["total"] == "partial"
    with pytest.raises(CourseError, match="takes column names"):
        only_columns(["a", "b"])


def test_a_verifier_and_an_objective_get_pandas_objects(create_course, tmp_path):
    course = create_course(EXERCISE, SOLUTION)
    for copy in (course, course.build_student_copy(tmp_path / "copy")):
        right = grade_statuses(copy, checked="add_b(t).sort_index()", nearest="t.a.sort_index()")
        wrong = grade_statuses(copy, checked="t", nearest="t.a + 1")
        assert ({*right.values()}, {*wrong.values()}) == ({"pass"}, {"fail"})
        assert grade_statuses(copy, checked="add_b(t, 3)") == {"checked": "partial"}


def test_a_verifiers_own_key_error_costs_no_points(create_course):
    course = create_course(EXERCISE.replace('2 * t["a"]', '2 * t["typo"]'), SOLUTION)
    assert grade_statuses(course, checked="add_b(t)") == {"checked": "pending"}


def test_the_audit_passes_on_tables(create_course):
    root = create_course(EXERCISE, SOLUTION).root
    assert "FAIL" not in run_grade("audit", "--course", root, "--seeds", 1).stdout


@pytest.mark.parametrize(
    ("compare", "needs_pandas"), [("verified(lambda t: None)", True), ("only_columns('b')", False)]
)
def test_only_a_verifier_needs_pandas(create_course, compare, needs_pandas):
    course = create_course(
        f"table = value('Give b.', Table, compare={compare})", "solves(table)(lambda: {'b': [1.5]})"
    )
    (course.root / "hw.py").write_text("table = {'b': [1.5]}")
    script = """import atexit, sys, grader.cli
atexit.register(lambda: print("pandas" in sys.modules))
grader.cli.main()"""
    process = run_command(sys.executable, "-c", script, "hw.py", "--course", ".", cwd=course.root)
    assert process.stdout.split()[-1] == str(needs_pandas)
    run_grade("release", "--course", course.root, "--out", course.root.parent / "out")
    with zipfile.ZipFile(next(course.root.parent.glob("out/*.whl"))) as wheel:
        metadata = wheel.read(next(n for n in wheel.namelist() if n.endswith("METADATA")))
    assert (b"Requires-Dist: pandas>=" in metadata) == needs_pandas


LABELLED = """
import pandas as pd
S = pd.Series({"quince": 3.1416, "damson": -7.2519, "medlar": 3.1391, "loquat": 0.5772})
FRAME = pd.DataFrame({"weight": S, "height": S**2})
COUNTS = pd.Series([9, 5, 2], index=[2, 0, 1])
GROUPS = pd.Series([0, 1, 1, 2], index=S.index)
"""
LABELLED_EXERCISE = """
vector = value("S.", Vector)
matrix = value("FRAME.", Matrix)
pair = value("S and 2.", tuple[Vector, Scalar])
counts = value("COUNTS.", list[int])
direction = value("S.", Vector, compare=up_to_scale())
groups = value("GROUPS.", Vector, compare=up_to_labels())
first = value("The first entry of vector.")
"""
LABELLED_SOLUTION = f"""{LABELLED}
for item, answer in [(vector, S), (matrix, FRAME), (pair, (S, 2)), (counts, COUNTS),
                     (direction, S), (groups, GROUPS), (first, S.iloc[0])]:
    solves(item)(lambda answer=answer: answer)
follows(first)(lambda vector: vector[0])

@mistake(vector, credit=0.5)
def doubled():
    "It is doubled."
    return 2 * S.sort_values()
"""
ANSWERS_BY_STATUS = [
    (
        "pass",
        "vector = S.sort_index().round(2); matrix = FRAME.iloc[::-1, ::-1]; pair = S[::-1], 2;"
        "counts = COUNTS.sort_index(); direction = -3 * S[::-1]; groups = 5 - GROUPS.sort_index()",
    ),
    (
        "pass",
        "vector = list(S + 0.0059); matrix = FRAME.to_numpy(); pair = S.to_numpy(), 2;"
        "counts = COUNTS.reset_index(drop=True); direction = list(S); groups = [7, 3, 3, 1]",
    ),
    (
        "fail",
        "vector = S.set_axis(S.index[::-1]); matrix = FRAME.set_axis(['height', 'weight'], axis=1);"
        "pair = S[::-1], 3; counts = [5, 2, 9]; direction = list(S[::-1]);"
        "groups = GROUPS.set_axis(S.index[[1, 0, 2, 3]])",
    ),
    ("fail", "vector = S.rename({'quince': 'fig'}); pair = S[::-1] + 0.0061, 2; matrix = S"),
    ("partial", "vector = 2 * S.sort_index(); first = 6.28"),
]


def test_a_student_copy_checks_a_labelled_value_as_grading_does(create_course, tmp_path):
    course = create_course(LABELLED_EXERCISE, LABELLED_SOLUTION)
    for copy in (course, course.build_student_copy(tmp_path / "copy")):
        for expected, code in ANSWERS_BY_STATUS:
            results = copy.grade_items(LABELLED + code)
            statuses = {name: result.status for name, result in results.items()}
            assert statuses == dict.fromkeys(statuses, expected) and len(statuses) > 1
            assert not any("quince" in result.message for result in results.values())


def test_a_student_copy_holds_no_label_and_no_clue_to_their_order(create_course, tmp_path):
    course = create_course(LABELLED_EXERCISE, LABELLED_SOLUTION)
    root = course.build_student_copy(tmp_path / "copy").root
    stored = list_stored_keys((root / "practice.key").read_bytes())
    assert not [word for word in (b"quince", b"damson", b"weight") if word in b"".join(stored)]
    key = exact.decode_as(stored[0], ItemKey)
    assert key.cases[0].expected is None and key.cases[0].labels is None
    # A second list of offsets could be matched to the first, entry by entry.
    assert len(key.answer_hashes) == 1 and set(key.encrypted_labels[0].shifts) <= {0, 1}


def test_order_and_integer_group_keys_count(create_course, tmp_path):
    shared = """
import pandas as pd
S = pd.Series(dict(a=3.0, b=2.0, c=1.5))
G = pd.DataFrame(dict(key=[1, 0, 1], x=[2.0, 7.0, 3.0])).groupby("key")["x"].sum()
"""
    course = create_course(
        """
ranked = value("S.", Vector, compare=in_order())
sums = value("G.", Vector)
series = value("G.", Series)
""",
        shared + "solves(ranked)(lambda: S); solves(sums)(lambda: G); solves(series)(lambda: G)",
    )
    answers = {
        "pass": "ranked = S; sums = G[::-1]; series = G[::-1].reset_index()",
        "fail": "ranked = S[::-1]; sums = G.set_axis(G.index[::-1]); series = sums.reset_index()",
    }
    for copy in (course, course.build_student_copy(tmp_path / "copy")):
        for expected, code in answers.items():
            assert [r.status for r in copy.grade_items(shared + code).values()] == [expected] * 3
        assert copy.get_status(shared + "ranked = S.set_axis(S.index[::-1])") == "fail"
