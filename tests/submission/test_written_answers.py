"""A written answer reaches a reviewer, wherever it was put."""

import json
import re

import pytest

from support.commands import run_grade
from support.samples import build_code_cell, build_markdown_cell, build_notebook


def test_written_answers_are_found(grade_work):
    work = build_notebook(
        build_markdown_cell("## ex3_proof\nSplit $w$.\n\n#### Step two\nPythagoras."),
        build_markdown_cell("### `ex9_proof` (3 points)\n\n*Write your answer here.*"),
        "ex10_proof = 'Use ' + '\\frac{1}{2}'",
    )
    graded = grade_work({"hw.ipynb": work, "ex13_proof.jpg": b"a photo"})
    assert graded.statuses == dict.fromkeys(["ex3_proof", "ex10_proof", "ex13_proof"], "pending")
    assert "Pythagoras" in graded.written_answers["ex3_proof"].text
    assert graded.written_answers["ex10_proof"].text == r"Use \frac{1}{2}"


PROOF = "Both points satisfy the plane's equation, so their difference is orthogonal to the normal."
DISPLAYED = {"output_type": "display_data", "data": {"text/markdown": [PROOF]}}


@pytest.mark.parametrize(
    "cells",
    [
        [build_markdown_cell(f"ex10_proof: {PROOF}")],
        [build_markdown_cell(f"### Ex 10 proof\n{PROOF}")],
        [build_markdown_cell(f"- **`ex10_proof`** {PROOF}")],
        [build_markdown_cell("### ex10_proof"), f"# {PROOF}"],
        [build_markdown_cell("### ex10_proof"), f'"""{PROOF}"""'],
        [build_markdown_cell("### ex10_proof"), f"%%latex\n{PROOF}"],
        [
            build_markdown_cell("### ex10_proof"),
            build_code_cell("Markdown(text)", outputs=[DISPLAYED]),
        ],
        [
            build_markdown_cell(
                f"## Exercise 10\n{PROOF}\n### Hence\n{PROOF}\n## Exercise 13\nTo do."
            )
        ],
        [build_markdown_cell(f"## Question 10(b)\n{PROOF * 2}\n## Exercise 11\n{PROOF * 2}")],
    ],
)
def test_a_proof_is_found_however_it_is_typed(grade_work, cells):
    graded = grade_work({"hw.ipynb": build_notebook(*cells)})
    assert graded.statuses == {"ex10_proof": "pending"}
    assert PROOF in graded.written_answers["ex10_proof"].text


@pytest.mark.parametrize("cell", ["# a check\nx = 1", "# x = f(1)\n# print(x)", "'''x = f(1)'''"])
def test_code_and_its_comments_are_no_proof(grade_work, cell):
    cells = (
        cell,
        build_markdown_cell("## Exercise 10"),
        cell,
        build_markdown_cell("### ex13_proof"),
        cell,
    )
    assert not grade_work({"hw.ipynb": build_notebook(*cells)}).statuses


@pytest.mark.parametrize(
    "own_heading",
    ["## Margin from multipliers", "#### Question 1", "#### By `svm_bias`", "**Problem 2**"],
)
def test_a_students_own_heading_does_not_cut_a_proof_short(grade_work, own_heading):
    text = f"### ex13_proof\n{own_heading}\n{PROOF}\n### `slacks`\nOther\n## Exercise 14\nOther"
    graded = grade_work({"hw.ipynb": build_notebook(build_markdown_cell(text))})
    assert graded.written_answers["ex13_proof"].text == f"{own_heading}\n{PROOF}"


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    directory = tmp_path_factory.mktemp("starter")
    run_grade("start", directory, "--sheet", "ps4")
    cells = json.loads((directory / "ps4.ipynb").read_text())["cells"]
    return [{**cell, "source": "".join(cell["source"])} for cell in cells]


def edit_starter(starter, item, heading=None, answer=None, after=()):
    """The starter, with one written item's heading or placeholder replaced."""
    cells = list(starter)
    at = next(n for n, cell in enumerate(cells) if cell["source"].startswith(f"### `{item}`"))
    if heading is not None:
        cells[at] = build_markdown_cell(re.sub(".*", heading, cells[at]["source"], count=1))
    if answer is not None:
        cells[at + 1] = build_markdown_cell(answer)
    cells[at + 2 : at + 2] = after
    return {"ps4.ipynb": build_notebook(*cells)}


@pytest.mark.parametrize(
    ("heading", "answer"),
    [
        (None, f"### Exercise 10\n{PROOF}"),
        (None, f"# Exercise 10: my proof\n{PROOF}"),
        (None, f"### Step 1: the slacks vanish\n{PROOF}"),
        (None, f"### slacks\n{PROOF}"),
        (None, f"### 1. Setting\n### 2. The claim\n{PROOF}"),
        (None, f"### Problem 8 again\n{PROOF}"),
        (None, f"*Write your answer here.* {PROOF}"),
        (None, f"### {PROOF}"),
        (None, f"{PROOF}\n---"),
        (None, f"```\n{PROOF}\n# Exercise 11\n```"),
        ("### Q10", PROOF),
        ("### My argument", PROOF),
        ("", PROOF),
        ("ex10_proof\n==========", PROOF),
    ],
)
def test_a_proof_in_an_altered_starter_reaches_the_reviewer(grade_work, starter, heading, answer):
    graded = grade_work(edit_starter(starter, "ex10_proof", heading, answer))
    assert graded.statuses == {"ex10_proof": "pending"}
    assert PROOF in graded.written_answers["ex10_proof"].text
    assert "Let $x_1$" not in graded.written_answers["ex10_proof"].text


@pytest.mark.parametrize(
    "after", ["## Exercises 4 to 6", "## Part B", "## Exercises 4 to 6\nI took these together."]
)
def test_a_heading_below_a_placeholder_is_no_answer(grade_work, starter, after):
    assert not grade_work(
        edit_starter(starter, "ex3_proof", after=[build_markdown_cell(after)])
    ).statuses


@pytest.mark.parametrize("answer", ["Convex", "**Yes**", "#### No", "0"])
def test_one_word_is_an_answer(grade_work, starter, answer):
    for heading in (None, "### Q10"):
        graded = grade_work(edit_starter(starter, "ex10_proof", heading, answer))
        assert graded.written_answers["ex10_proof"].text.endswith(answer)
    assert grade_work(
        {"hw.ipynb": build_notebook(build_markdown_cell(f"### ex10_proof\n{answer}"))}
    ).statuses


def test_a_renamed_heading_alone_is_no_answer(grade_work, starter):
    assert not grade_work(edit_starter(starter, "ex10_proof", "### Q10")).statuses


def test_a_proof_after_the_end_of_the_starter_is_offered_for_each_open_item(grade_work, starter):
    work = edit_starter([*starter, build_markdown_cell(PROOF * 2)], "ex3_proof", answer="Split w.")
    graded = grade_work(work)
    assert graded.written_answers["ex3_proof"].text == "Split w."
    assert (
        graded.written_answers["ex10_proof"].text
        == graded.written_answers["ex9_proof"].text
        == PROOF * 2
    )
    assert "may be it" in graded["ex10_proof"].message


@pytest.mark.parametrize(
    "files",
    [
        {"hw.ipynb": build_notebook(build_markdown_cell(f"### Q10\n{PROOF}"))},
        {"hw.ipynb": build_notebook(build_markdown_cell(f"## 10. The normal\n{PROOF}"))},
        {"hw.ipynb": build_notebook(build_markdown_cell(f"**Ex. 10** {PROOF}"))},
        {"hw.ipynb": build_notebook(build_markdown_cell(f"Aufgabe 10: {PROOF}"))},
        {"hw.ipynb": build_notebook(build_markdown_cell(f"<h3>ex10_proof</h3>{PROOF}"))},
        {"hw.ipynb": build_notebook(build_markdown_cell(f"###ex10_proof\n{PROOF}"))},
        {"hw.py": f'x = 1\nproof_ex10 = """Proof. {PROOF * 2}"""'},
        {"hw.py": f"x = 1\n\n# Exercise 10\n# {PROOF}\n\ny = 2"},
        {"hw.py": f"x = 1\n\n# ex10_proof\n# {PROOF}\n\ny = 2"},
        {"hw.py": "x = 1", "ex10_proof.md": PROOF},
        {"hw.py": "x = 1", "q10.txt": PROOF},
        {"hw.py": "x = 1", "onlinetext.html": f"<h2>Exercise 10</h2><p>{PROOF}</p>"},
        {"hw.py": "ex10_proof = 'See' + ' the file'", "a.md": f"# ex10_proof\n{PROOF}"},
        {
            "hw.ipynb": build_notebook(
                build_markdown_cell(f"# ex10_proof\nSee below.\n# Ex 11\n# Ex 10\n{PROOF}")
            )
        },
        {
            "hw.ipynb": build_notebook(build_markdown_cell("### ex10_proof\nSee the other file.")),
            "proofs.md": f"# ex10_proof\n{PROOF}",
        },
    ],
)
def test_a_proof_in_work_of_the_students_own_layout(grade_work, files):
    graded = grade_work(files)
    assert graded.statuses == {"ex10_proof": "pending"}
    assert PROOF in graded.written_answers["ex10_proof"].text


@pytest.mark.parametrize(
    "files",
    [
        {
            "hw.ipynb": build_notebook(
                build_markdown_cell("# Problem set 4\nExample Student, 14 October")
            )
        },
        {"hw.ipynb": build_notebook(build_markdown_cell(f"## Exercise 8\n{PROOF * 2}"))},
        {"hw.py": f'"""{PROOF * 2}"""\n# {PROOF * 2}\nx = 1'},
        {"hw.py": "open('words.txt')", "words.txt": PROOF * 9, "b.txt": "1.5 = 2\n" * 99},
        {
            "hw.py": "x = 1",
            "README.md": PROOF * 9,
            "hw2.ipynb": build_notebook(build_markdown_cell(PROOF * 9)),
        },
    ],
)
def test_text_that_cannot_be_a_proof_holds_nobody_up(grade_work, files):
    assert not grade_work(files).statuses


SHORT = "Both lie on the plane, so subtracting gives w.(x1-x2)=0. Hence w is normal."


@pytest.mark.parametrize(
    "cell",
    [
        SHORT,
        f'from IPython.display import Markdown\ndisplay(Markdown(r"""{SHORT}"""))',
        f'print("{SHORT}")',
        f'proof10 = "{SHORT}"',
        f"ex10_prof = '{SHORT}'",
        f'grader.check("10")\n# {SHORT}',
    ],
)
def test_a_proof_in_a_code_cell_reaches_the_reviewer(grade_work, cell):
    graded = grade_work({"hw.ipynb": build_notebook(build_markdown_cell("### ex10_proof"), cell)})
    assert graded.statuses == {"ex10_proof": "pending"}
    assert SHORT in graded.written_answers["ex10_proof"].text


def test_a_web_page_that_is_named_for_an_item_is_its_answer(grade_work):
    assert (
        SHORT
        in grade_work({"ex10_proof.html": f"<p>{SHORT}</p>"}).written_answers["ex10_proof"].text
    )


def test_one_sentence_under_no_heading_reaches_the_reviewer(grade_work):
    sentence = "For the hyperplane thing: subtract the equations and see that it is so."
    assert (
        grade_work({"hw.ipynb": build_notebook(build_markdown_cell(sentence))}).statuses[
            "ex10_proof"
        ]
        == "pending"
    )
