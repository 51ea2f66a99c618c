"""Submissions that are unusually similar are listed for staff."""

import ast
import csv

import pytest

from benchmarks.review import disguise_source
from grader.similarity.fragments import Fragment, iter_code_fragments
from grader.similarity.pairs import find_similar_pairs

from support.results import Results, build_script, create_sums_course
from support.review import Tab
from support.samples import DISTANCE, EXAMPLES

STYLES = "plain_loops", "primal_slsqp", "dual_slsqp", "scikit_learn", "with_cvxopt", "with_cvxpy"
PROOF = (
    "Take any two points on the plane and subtract their equations, so that the bias cancels and "
    "the weight vector is seen to be orthogonal to their difference. Since every direction inside "
    "the plane arises as such a difference, nothing more is needed, and the claim follows at once."
)


def read_example(style):
    return ast.unparse(ast.parse((EXAMPLES / f"right/{style}.py").read_text()))


OWN = read_example("plain_loops")
OTHERS = [read_example(style) for style in STYLES[1:]]


def find_pairs(*sources, provided=(), teams=None):
    fragments = {n: list(iter_code_fragments(source, ())) for n, source in enumerate(sources)}
    return [(p.first, p.second) for p, _ in find_similar_pairs(fragments, provided, teams or {})]


@pytest.mark.parametrize(
    ("sources", "options", "pairs"),
    [
        ([OWN, *OTHERS], {}, []),
        ([OWN, disguise_source(OWN), *OTHERS], {}, [(0, 1)]),
        ([OWN, OTHERS[0] + "\n" + disguise_source(OWN[OWN.index("def max_") :])], {}, [(0, 1)]),
        ([OWN, OWN + "\nbroken(", *OTHERS], {}, [(0, 1)]),
        ([OWN, OWN, *OTHERS], {"teams": {0: "T", 1: "T"}}, []),
        ([OWN, OWN, *OTHERS], {"provided": [Fragment("", True, OWN)]}, []),
        ([OWN] * 3 + OTHERS, {}, [(0, 1), (0, 2), (1, 2)]),
        ([OWN] * 20 + OTHERS, {}, []),
        ([DISTANCE * 9, DISTANCE * 9, *OTHERS], {}, []),
        (["", ""], {}, []),
    ],
    ids=["own", "renamed", "part", "broken", "team", "given", "ring", "common", "short", "empty"],
)
def test_what_counts_as_similar(sources, options, pairs):
    assert find_pairs(*sources, **options) == pairs


def test_a_batch_lists_the_closest_first_and_tells_no_student(tmp_path):
    results = Results(tmp_path, create_sums_course(tmp_path / "course"))
    uploads = {
        "a/hw.py": build_script(7, PROOF),
        "b/hw.py": build_script(7, f"Clearly: {PROOF.upper()}"),
        "c/hw.py": build_script(7, "Induction.") + OWN,
        "d/hw.py": build_script(7, "Induction.") + disguise_source(OWN),
        "e/hw.py": build_script(7),
    }
    assert "2 pairs of submissions are unusually alike" in results.run_batch(uploads)
    rows = list(csv.reader((results.out / "alike.csv").read_text().splitlines()))
    assert [row[:2] for row in rows[1:]] == [["c", "d"], ["a", "b"]]
    assert set(results.read_column().values()) == {"7"} and set(
        results.read_column("notes").values()
    ) == {""}
    assert not any("alike" in path.read_text() for path in results.out.glob("feedback/*"))
    tab = Tab(results.out)
    labels = [tab.get(f"mark/proof/{number}")["label"] for number in (3, 4)]
    assert " and ".join(labels) in tab.get("alike")
    assert 'class="line shared"' in tab.get("alike/1") and "my own idea" in tab.get("alike/1")
    assert "alike" not in results.run_batch(
        uploads | {"b/hw.py": build_script(7), "d/hw.py": build_script(7)}
    )
