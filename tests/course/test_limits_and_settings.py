"""Limits, settings and carried answers of a course never cost a right answer its points."""

import pytest

from grader.course.loader import Course
from grader.course.packages import find_missing_packages, list_import_warnings

from support.commands import parse_items, run_grade, run_refused
from support.samples import write_files

DOUBLE = '@function({})\ndef double(x: Vector) -> Vector:\n    """Double it."""'
SOLVER = "solves(double, cases=lambda rng: (case(rng.normal(size={})) for _ in range(20)))({})"


def test_large_cases_do_not_share_a_fixed_size(create_course):
    course = create_course(DOUBLE.format(""), SOLVER.format(100_000, "lambda x: 2 * x"))
    assert course.get_status("def double(x): return x + x") == "pass"


def test_a_slow_right_function_is_pending_and_an_endless_one_is_not(create_course):
    course = create_course(DOUBLE.format("seconds=1"), SOLVER.format(2, "lambda x: 2 * x"))
    work = """
        import time
        def double(x, calls=[]):
            calls.append(time.process_time())
            while time.process_time() < calls[-1] + {}: pass
            return {} * x
    """
    slow = course.grade_item(work.format(0.1, 2))
    assert slow.status == "pending" and "cases, which used up the time limit" in slow.message
    assert course.grade_item(work.format(0.1, 3)).score == 0
    assert course.get_status(work.format("99 * (len(calls) > 3)", 2)) == "timeout"


def test_an_answer_follows_from_a_free_choice(create_course, tmp_path):
    course = create_course(
        "draws = value('Any three.', Vector, compare=verified(lambda x: require_shape(x, (3,))))\n"
        "m = value('Their sum.')\ntwice = value('Twice that.')",
        "solves(draws)(lambda: [1, 2, 3])\nsolves(m)(lambda: 6)\nsolves(twice)(lambda: 12)\n"
        "follows(m)(lambda draws: draws.sum())\nfollows(twice)(lambda m: 2 * m)",
    )
    student = course.build_student_copy(tmp_path / "student")

    def grade_all(copy, total):
        results = copy.grade_items(f"draws = [4, 5, 6]\nm = {total}\ntwice = 2 * m")
        return [result.score for result in results.values()]

    assert [grade_all(course, total) for total in (15, 16)] == [[1, 1, 1], [1, 0, 0.5]]
    assert grade_all(course, 6)[1] is None
    assert grade_all(student, 15) == [1, None, None]


def test_a_seed_of_zero_is_tried(create_course):
    course = create_course(
        '@function(compare=verified(lambda x: None), seeded="seed")\n'
        'def draw(seed) -> Scalar:\n    """Any number."""',
        "solves(draw, cases=lambda rng: [case(7)])(lambda seed: seed / 2)",
    )
    work = "def draw(seed):\n    if {}: np.random.seed(seed)\n    return np.random.rand()"
    assert course.get_status(work.format("seed is not None")) == "pass"
    assert "seed 0" in course.grade_item(work.format("seed")).example.problem


def test_a_setting_for_an_item_of_two_sheets_must_name_its_sheet(tmp_path):
    exercise = "from grader import value\nz = value('Work it out.')"
    write_files(tmp_path, {f"exercises/{sheet}/ex01_z.py": exercise for sheet in "ab"})
    write_files(tmp_path, {"grader.toml": "[items.z]\npoints = 5"})
    assert "write [sheets.a.items.z]" in run_refused("list", "--course", tmp_path)
    write_files(tmp_path, {"grader.toml": "[sheets.b.items.z]\npoints = 5"})
    assert [Course(tmp_path).items[sheet]["z"].points for sheet in "ab"] == [1, 5]


def test_a_package_is_known_by_any_of_its_names():
    packages = ["python-dateutil", "Pandas", "sklearn", "absent-package"]
    assert find_missing_packages(packages) == ["absent-package"]
    (note,) = list_import_warnings({"dateutil", "pandas", "sklearn", "flask"}, packages, True)
    assert "You import flask" in note


@pytest.mark.parametrize(
    ("declaration", "solver", "fact"),
    [
        ("secret = value('It.')", "solves(secret)(lambda: 731.25)", "731.25"),
        (
            "@function(secret=True)\ndef secret(n) -> Scalar:\n    'It.'",
            "bound = solves(secret, cases=lambda rng: map(case, (2, 3)))(lambda n: 7 / n)",
            "bound(5)",
        ),
    ],
)
def test_the_audit_finds_a_held_back_answer_in_another_items_cases(
    create_course, declaration, solver, fact
):
    cases = f"lambda rng: (case(rng.normal(size=2), limit={fact}) for _ in range(5))"
    course = create_course(
        f"{declaration}\n{DOUBLE.format('')}",
        f"{solver}\nsolves(double, cases={cases})(lambda x: 2 * x)",
        **{"grader.toml": "[items.secret]\nheld_back = true"},
    )
    output = run_grade(
        "audit", "--course", course.root, "--seeds", 1, "--no-mutants", status=1
    ).stdout
    assert "FAIL double" in output and "answer to secret, which is held back" in output


def test_audit_release_and_batch_name_a_defect_of_the_reference(create_course, tmp_path):
    course = create_course(DOUBLE.format(""), SOLVER.format(9, "lambda x: [(x - x.mean()).sum()]"))
    write_files(tmp_path / "class", {"a.py": "def double(x): return [1e-9]"})
    for status, *command in (
        (1, "audit", "--seeds", 1),
        (0, "release", "--out", tmp_path / "handout"),
        (0, "release", "--for", "gradescope", "--out", tmp_path / "gradescope"),
        (0, "batch", tmp_path / "class", "--out", tmp_path / "results"),
    ):
        process = run_grade(*command, "--course", course.root, status=status)
        output = " ".join(f"{process.stdout}{process.stderr}".split())
        assert "double" in output and "is mostly noise" in output and "close_to(absolute" in output


def test_a_value_is_told_of_a_near_miss_only_after_grading(create_course, tmp_path):
    course = create_course("v = value('Work it out.')", "solves(v)(lambda: 731.25)")
    write_files(tmp_path / "class", {"near.py": "v = 731", "far.py": "v = 900"})
    run_grade("batch", tmp_path / "class", "--course", course.root, "--out", tmp_path / "results")
    near, far = (
        parse_items((tmp_path / f"results/feedback/{name}.json").read_text())["v"]
        for name in ("near", "far")
    )
    assert "3 significant digits agree, and 5 are needed" in near["message"]
    assert (near["diagnosis"], far["diagnosis"]) == ("near-miss", None)
    assert "digits" not in course.grade_item("v = 731").message
