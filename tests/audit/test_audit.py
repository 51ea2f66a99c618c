"""The audit passes the built-in course, and reports each kind of audit failure in another."""

import re

import pytest

from support.commands import run_grade, run_refused
from support.samples import write_files

EXERCISE = "exercises/week1/ex01_variance.py"
SOLUTION = "solutions/week1/ex01_variance.py"
EXAMPLE = "submissions/right/example.py"


def test_the_built_in_course_is_fair():
    output = run_grade("audit", "--seeds", 2).stdout
    assert "UNEXPLAINED" not in output and "Skipped" not in output
    assert float(re.search(r"caught \((.*)%", output)[1]) >= 95


def edit(course, name, old, new):
    text = (course / name).read_text()
    assert old in text
    write_files(course, {name: text.replace(old, new)})


@pytest.mark.parametrize(
    ("name", "old", "new", "expected_failure"),
    [
        (SOLUTION, "x.var()", "x.var(ddof=1)", "the mistake biased passes"),
        (SOLUTION, "x.std(ddof=1)", "x.var()", "gets the hint of biased"),
        (SOLUTION, "2.0 * rng.choice(30, n, replace=False)", "0.0 * rng.random(n)", "constant 0.0"),
        (EXAMPLE, "variance(x)\n", "pvariance(x)\n", "example.py loses points"),
        (EXAMPLE, "variance(x)\n", "variance(x) * 1.0000104\n", "uses 70% of the tolerance"),
    ],
)
def test_an_unfair_course_fails(small_course, name, old, new, expected_failure):
    edit(small_course, name, old, new)
    output = run_grade(
        "audit", "--course", small_course, "--seeds", 1, "--no-mutants", status=1
    ).stdout
    assert re.search(f"sample_variance, seed 0: .*{expected_failure}", output)


def test_a_mutant_that_passes_is_listed(small_course):
    edit(small_course, SOLUTION, "(len(x) - 1)", "max(len(x) - 1, 1)")
    output = run_grade("audit", "--course", small_course, "--seeds", 1).stdout
    assert "1 -> 2 in max(len(x) - 1, 1)\n    UNEXPLAINED" in output
    assert "passes" not in output.splitlines()[-1]


def audit(course, seeds=1):
    options = "--seeds", seeds, "--no-mutants", "--jobs", 1
    return run_grade("audit", "--course", course, *options, status=1).stdout


def test_zero_in_one_part_is_found(small_course):
    edit(small_course, EXERCISE, "-> Scalar", "-> tuple[Scalar, Scalar]")
    edit(small_course, EXERCISE, "points=3", "parts='v, mean', compare=close_to(absolute=0.01)")
    edit(small_course, EXERCISE, "import ", "import close_to, ")
    edit(small_course, SOLUTION, "(len(x) - 1)", "(len(x) - 1), 1e-6 * x.mean()")
    assert "zero for mean passes" in audit(small_course)


def test_a_wrong_example_must_fail_identically_on_every_seed(small_course):
    variance = "def sample_variance(x): return x.var(ddof=1)"
    seed_dependent = f"{variance} if len(x) > 3 or x[0] > 29 else 0"
    write_files(
        small_course / "submissions/wrong", {"right.py": variance, "lucky.py": seed_dependent}
    )
    output = audit(small_course, 6)
    assert "wrong/right.py passes" in output and re.search(
        r"lucky.py scores \d, but \d on seed 0", output
    )


def test_a_mistake_must_score_equally_on_every_seed(small_course):
    edit(small_course, SOLUTION, "replace=False))", "replace=False), group=str(n == 3))")
    edit(small_course, SOLUTION, "x.std(ddof=1)", "x.var(ddof=1) * (len(x) == 3 and x[0] > 29)")
    assert re.search("standard-deviation scores .*, but .* on seed 0", audit(small_course, 6))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (EXERCISE, " -> Scalar", "", f"{EXERCISE}, line 6: .*annotate it"),
        (EXERCISE, "(points=3)", "", f"{EXERCISE}, line 6: .*brackets"),
        (EXERCISE, "Vector) ->", "Vector ->", f"{EXERCISE}, line 7: SyntaxError"),
        (SOLUTION, "x.mean()", "x.average()", f"{SOLUTION}, line 12: AttributeError"),
        (SOLUTION, "@solves(sample_variance, cases=generate_samples)", "", "add `@solves"),
        ("grader.toml", "item_seconds", "item_second", "line 10: .*item_seconds"),
        ("grader.toml", '# only = ["1"]', 'only = ["sample_varience"]', "line 6: .*Did you mean"),
    ],
)
def test_a_configuration_error_names_its_location_and_its_fix(
    small_course, name, old, new, message
):
    edit(small_course, name, old, new)
    assert re.search(message, run_refused("audit", "--course", small_course, "--seeds", 1))
