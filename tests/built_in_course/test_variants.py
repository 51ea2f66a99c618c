"""ps4 with other numbers. The answers here are worked out from the printed starters alone."""

import csv
import json
import re
import zipfile
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from grader.answer_key.sheet_key import SheetKey
from grader.audit.fairness import audit_variant
from grader.audit.findings import Findings, find_seed_dependent_scores
from grader.compare.components import flatten_numbers

from support.commands import parse_items, read_grades, run_command, run_grade, run_refused
from support.samples import ROOT, write_files

REAL_VALUED = "ex7_margin ex7_w ex7_w0 ex8_distances ex11_bias ex11_value ex12_margin"
ROSTER = "id,name,team\nann,Ann A,\nbob,Bob B,\ncy,Cy C,blue\ndi,Di D,blue\neve,Eve E,\n"


def parse_number(text):
    factor, root, divisor = text.strip().replace("−", "-").partition(r"\sqrt{2}")
    if not root:
        return float(Fraction(factor))
    return float(Fraction({"": "1", "-": "-1"}.get(factor, factor) + divisor)) * 2**0.5


def find_widest_line(X, t):
    """Return (w, b), from the candidate normals: along a segment, or across one."""
    segments = [second - first for first, second in combinations(X, 2)]
    normals = [
        s * v / np.hypot(*v) for d in segments for v in (d, d[::-1] * [1, -1]) for s in (1, -1)
    ]
    normal = max(normals, key=lambda n: (X[t > 0] @ n).min() - (X[t < 0] @ n).max())
    low, high = (X[t > 0] @ normal).min(), (X[t < 0] @ normal).max()
    return 2 * normal / (low - high), -(low + high) / (low - high)


def solve_starter(text):
    """Return the answers to the items that vary, as lines of a script."""
    rows = [line.strip("# |").split(" | ")[1:] for line in re.findall(r"# \| [$C].*", text)]
    X1, t1, a1, X2 = (
        np.vectorize(parse_number)(part) for part in (rows[:2], rows[2], rows[3], rows[4:6])
    )
    X1, X2, t2 = X1.T, X2.T.copy(), np.where(np.array(rows[6]) == "red", 1, -1)
    points = [parse_number(re.search(rf"\$x_{n} = (.*?)\$", text)[1]) for n in (1, 2)]
    first, second = (np.array([1, 2**0.5 * x, x**2]) for x in points)
    w7 = 2 * (second - first) / ((second - first) ** 2).sum()
    point, *planes = re.search(
        r"from \$(\(.*?\))\$ to the \$(..)\$, \$(..)\$ and \$(..)", text
    ).groups()
    w11 = (a1 * t1) @ X1
    b11 = (t1 - X1 @ w11)[a1.argmax()]
    z = eval(re.search(r"at \$z = (.*?)\$", text)[1])
    w12, b12 = find_widest_line(X2, t2)
    margin_rows = np.flatnonzero(np.isclose(t2 * (X2 @ w12 + b12), 1)) + 1
    row, moved = re.search(r"after row (\d) moves to \$(.*?)\$", text).groups()
    X2[int(row) - 1] = eval(moved)
    w_moved, b_moved = find_widest_line(X2, t2)
    answers = {
        "ex7_margin": 1 / np.linalg.norm(w7),
        "ex7_w": w7,
        "ex7_w0": 1 - w7 @ second,
        "ex8_distances": [
            abs(c) for p in planes for c, n in zip(eval(point), "xyz", strict=True) if n not in p
        ],
        "ex11_support_vectors": np.flatnonzero(a1) + 1,
        "ex11_bias": b11,
        "ex11_value": w11 @ z + b11,
        "ex12_hyperplane": [*w12, b12],
        "ex12_margin": 1 / np.linalg.norm(w12),
        "ex12_support_vectors": margin_rows,
        "ex12_moved_hyperplane": [*w_moved, b_moved],
    }
    return {name: f"{name} = {np.asarray(value).tolist()}\n" for name, value in answers.items()}


def fill_starter(path):
    text = path.read_text()
    return text + "".join(solve_starter(text).values())


@pytest.fixture(scope="module")
def key(course):
    return SheetKey(course, course.get_sheet("ps4"), 0, limits_memory=True)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    directory = write_files(tmp_path_factory.mktemp("release"), {"roster.csv": ROSTER})
    options = "--roster", "roster.csv", "--manifest", "variants.csv", "--out", "handout"
    run_grade("release", "--sheet", "ps4", *options, cwd=directory)
    return directory


def test_no_twenty_of_a_hundred_variants_share_an_answer(key):
    counts = Counter()
    for number in range(100):
        variant = key.get_variant(f"class-{number}")
        for name in REAL_VALUED.split():
            answer = variant.compute_reference(variant.sheet.items[name])
            counts[name, *flatten_numbers(answer).round(2)] += 1
    assert max(counts.values()) < 20


def test_each_variant_tells_every_mistake_from_the_answer(key):
    findings = [Findings(seed) for seed in range(5)]
    for seed_findings in findings:
        audit_variant(key.get_variant(f"class-{seed_findings.seed}"), seed_findings)
    assert [f for seed_findings in findings for f in seed_findings.failures] == []
    assert findings[0].scores and find_seed_dependent_scores(findings) == []


def test_general_functions_are_the_same_in_every_variant(key):
    assert {"ex7_f", "ex12_plot", "ex12_dual_proof"} < key.varied_ids
    assert key.varied_ids.isdisjoint({"svm_bias", "max_margin_hyperplane", "ex4_map"})


def test_a_team_shares_a_starter_and_the_wheel_names_nobody(release):
    starters = release / "handout/starters"
    assert sorted(path.name for path in starters.iterdir()) == ["ann", "blue", "bob", "eve"]
    with (release / "variants.csv").open() as file:
        assert len({row["variant"] for row in csv.DictReader(file)}) == 4
    with zipfile.ZipFile(next(release.glob("handout/*.whl"))) as wheel:
        assert not re.search(rb"Ann A|\bblue\b", wheel.read("grader/bundled/variants.key"))


def test_the_student_copy_checks_each_variant(release, install, tmp_path):
    commands = install(next(release.glob("handout/*.whl")))
    own, other = (release / f"handout/starters/{name}/ps4.py" for name in ("ann", "bob"))

    def count_passes(work):
        path = write_files(tmp_path, {"ps4.py": work}) / "ps4.py"
        items = parse_items(run_command(commands / "grade", path, "--json", status=None).stdout)
        return sum(item["status"] == "pass" for item in items.values())

    assert count_passes(fill_starter(own)) == 11
    assert count_passes(own.read_text() + "".join(solve_starter(other.read_text()).values())) < 6


def test_a_batch_grades_each_student_on_their_own_variant(release, tmp_path):
    def read_work(name):
        return fill_starter(release / f"handout/starters/{name}/ps4.py")

    unrecorded = "".join(solve_starter(read_work("blue")).values())
    work = {"ann": read_work("ann"), "bob": read_work("ann"), "CY": unrecorded, "zed": unrecorded}
    proof = '\nex12_dual_proof = "By hand."\n'
    write_files(tmp_path / "class", {f"{name}/ps4.py": text + proof for name, text in work.items()})

    def list_scores(*options):
        run_grade(
            "batch", "class", "--sheet", "ps4", "--out", "out", *options, cwd=tmp_path, status=None
        )
        grades = read_grades(tmp_path / "out")
        return [(grades[name]["ex11_bias"], grades[name]["ex12_margin"]) for name in work]

    assert list_scores()[:2] == [("", "")] * 2  # nothing was assigned
    expected = [("1", "1"), ("", ""), ("1", "1"), ("", "")]
    assert list_scores("--manifest", release / "variants.csv") == expected == list_scores()
    point = re.search(r"at \$z = \((.*?),", work["ann"])[1].replace("-", "")
    assert point in (tmp_path / "out/feedback/ann.html").read_text()


def test_gradescope_grades_the_assigned_variant(release, tmp_path):
    options = "--manifest", release / "variants.csv", "--for", "gradescope", "--out", tmp_path
    run_grade("release", "--sheet", "ps4", *options)
    zipfile.ZipFile(tmp_path / "ps4-autograder.zip").extractall(tmp_path / "source")
    work = fill_starter(release / "handout/starters/ann/ps4.py")

    def grade_as(email):
        metadata = json.dumps({"users": [{"email": email, "sid": None}]})
        files = {"submission/ps4.py": work, "submission_metadata.json": metadata}
        write_files(tmp_path, files | {"results/results.json": ""})
        run_grade("gradescope", tmp_path, "--sheet", "ps4", "--seconds", 300, "--memory-mib", 2000)
        return json.loads((tmp_path / "results/results.json").read_text())["score"]

    assert (grade_as("ann@example.edu"), grade_as("bob@example.edu")) == (11, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sheet hw2 --variant 2028", "hw2 has no variants"),
        ("--roster roster.csv", "--roster needs --manifest"),
        ("--roster roster.csv --manifest new/variants.csv", "keep it outside --out"),
        ("--variant a/b", "cannot name a variant"),
    ],
)
def test_a_release_refuses_options_that_do_not_fit(release, options, message):
    assert message in run_refused("release", "--out", "new", *options.split(), cwd=release)


def test_the_manuals_example_shows_its_number_and_a_team_keeps_its_directory(tmp_path):
    manual = (ROOT / "docs/variants.md").read_text()
    exercise, solution = re.findall(r"(?s)```python\n(.*?)```", manual)[:2]
    files = {
        "course/exercises/hw1/ex01_square.py": exercise,
        "course/solutions/hw1/ex01_square.py": solution,
        "roster.csv": "id,name,group\nann,Ann A,C/D\nbob,Bob B,C/D\n",
    }
    write_files(tmp_path, files)
    options = "--course", "course", "--roster", "roster.csv", "--manifest", "variants.csv"
    run_grade("release", *options, "--out", "handout", cwd=tmp_path)
    (directory,) = (tmp_path / "handout/starters").iterdir()
    side = int(re.search(r"has the side (\d+)", (directory / "hw1.py").read_text())[1])
    write_files(tmp_path, {f"class/{directory.name}/hw1.py": f"area = {side**2}"})
    run_grade("batch", "class", *options, "--out", "out", cwd=tmp_path)
    scores = {name: row["score"] for name, row in read_grades(tmp_path / "out").items()}
    assert scores == {"ann": "1", "bob": "1"}


def test_a_variant_whose_numbers_are_a_practice_case_is_not_released(create_course, tmp_path):
    course = create_course(
        """
        from grader import parameters
        SQUARE = parameters(side=2.5)

        @function()
        def compute_area(side: float) -> Scalar:
            "Return a square's area."
        """,
        """
        from grader import varies
        varies(SQUARE)(lambda rng: {"side": 3.5})

        def generate_sides(rng):
            yield case(SQUARE.side, sheet="the sheet's square")
            yield from map(case, (1.5, 3.5, 4.5))

        solves(compute_area, cases=generate_sides)(lambda side: side**2)
        """,
    )
    options = "--course", course.root, "--variant", "a", "--out", tmp_path / "handout"
    assert "A practice case of compute_area" in run_refused("release", *options)
