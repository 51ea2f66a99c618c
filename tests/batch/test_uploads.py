"""No upload or resubmission loses points without a warning."""

import base64
import gzip
import io
import json

import pytest
from PIL import Image

from grader.gradebook.storage.connection import open_store

from support.commands import run_grade
from support.results import Results, build_canvas_gradebook, build_script
from support.samples import DISTANCE, build_markdown_cell, build_notebook, build_zip, write_files

GRADEBOOK = build_canvas_gradebook(("A", 1, "a"))
FOUR = "def four(x):\n    return x + 4\n"
ONE = "def one(x):\n    return x + 1\n"


@pytest.fixture
def upload(results, tmp_path):
    """Grade `files` as the only upload of student a, and return that row of grades.csv."""

    def upload_files(files):
        source = tmp_path / f"download{len(list(tmp_path.glob('download*')))}"
        write_files(source / "a", files)
        results.run_batch_from(source)
        return {key: results.read_column(key)["a"] for key in ("score", "notes", "four", "proof")}

    return upload_files


def read_written_answer(results, item="proof"):
    with open_store(results.out) as store:
        return store.load_written_answer(1, item)


def list_attachments(results):
    return [attachment.data for attachment in read_written_answer(results).attachments]


# Resubmissions


def test_a_resubmitted_notebook_keeps_the_photo(results, upload):
    upload({"hw.py": build_script(3), "proof.jpg": b"photo"})
    for _ in range(2):
        row = upload({"hw.py": build_script(7)})
        assert (row["score"], row["proof"], list_attachments(results)) == ("7", "", [b"photo"])
        assert row["notes"] == "kept from an earlier submission: proof.jpg"


def test_only_a_file_of_the_same_name_replaces_a_page(results, upload):
    upload({"hw.py": build_script(3), "page1.jpg": b"1", "page2.jpg": b"2", "old.py": FOUR})
    upload({"hw.zip": b"damaged"})
    row = upload({"hw.py": build_script(3), "Page2.jpg": b"corrected"})
    assert list_attachments(results) == [b"1", b"corrected"] and row["score"] == "3"


def test_an_answer_missing_from_a_resubmission_is_pending_until_it_returns(upload):
    upload({"hw.py": ONE + FOUR})
    for comment in ("", "", "# Another upload\n"):
        row = upload({"hw.py": comment + ONE})
        assert row["four"] == "" and "an earlier upload answered it" in row["notes"]
    assert upload({"hw.py": ONE + FOUR})["four"] == "4"


def test_an_answer_that_no_upload_had_is_zero(upload):
    upload({"hw.py": ONE})
    assert upload({"hw.py": f"# Another upload\n{ONE}"})["four"] == "0"


def test_earlier_code_is_no_fallback_for_an_unread_archive(upload):
    upload({"hw.py": build_script(3)})
    row = upload({"corrected.rar": b"Rar!"})
    assert row["four"] == "" and "corrected.rar" in row["notes"]


def test_a_kept_photo_keeps_its_manual_grade(results, upload):
    upload({"hw.py": build_script(3), "proof.jpg": b"photo"})
    results.set_manual_grade("a", 2)
    assert upload({"hw.py": build_script(7)})["score"] == "9"
    assert not results.read_answer("a")[1].flag


def test_an_earlier_attempt_in_one_download_keeps_its_photo(results):
    first, second = (f"PS4_a_attempt_2026-10-{day}-12-00-00_" for day in (13, 14))
    entries = {
        f"{first}hw.py": build_script(1),
        f"{first}proof.jpg": "photo",
        f"{second}hw.py": build_script(7),
    }
    results.run_batch(entries)
    assert (results.read_column(), list_attachments(results)) == ({"a": "7"}, [b"photo"])


# Wrong uploads


def test_a_later_attempt_with_another_sheets_answers_is_pending(course, tmp_path):
    results = Results(tmp_path, course)
    results.run_batch({"class/a.py": DISTANCE})
    results.run_batch({"class/a.py": "def cutting_plane_svm(*arguments):\n    return 1\n"})
    summary = results.export("canvas", GRADEBOOK)
    assert results.read_exported_grades() == {"1": ""} and "A (1), pending" in summary
    assert "holds answers to hw2, not to ps4" in results.read_column("notes")["a"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"hw.py": "def four(x):\n    raise NotImplementedError\n"}, "may be the wrong file"),
        ({"printout.pdf": b"%PDF"}, "has no .py or .ipynb file"),
        ({"hw.py": ONE, "work.rar": b"Rar!"}, "work.rar may hold answers"),
        ({"hw.py": ONE, "work.tar.gz": gzip.compress(b"x")}, "work.tar.gz may hold answers"),
        ({"hw.py": ONE, "work.zip": build_zip({"a.py": FOUR})[:-30]}, "work.zip may hold answers"),
        ({"hw.py": ONE, "photos.zip": build_zip({"a.jpg": "1"})}, "photos.zip may hold answers"),
        ({"hw.py": ONE, "link.html": "<a href='x'>Colab</a>"}, "link.html may hold answers"),
        ({"hw.py": ONE, "main.ipynb": ""}, "main.ipynb is empty"),
        ({"hw.py": ONE, "final.m": "function y = four(x)"}, "final.m may hold answers"),
        (
            {"hw.py": build_script(3), "final.ipynb": build_notebook(FOUR)[:-30]},
            "final.ipynb is cut off",
        ),
        (
            {"hw.ipynb": build_notebook(ONE), "hw.json": build_notebook(FOUR)},
            "hw.json may hold answers",
        ),
        ({"hw.py": ONE, "rest.txt": FOUR}, "defined in rest.txt"),
        ({"hw.py": ONE, "final.py": ""}, "final.py is empty"),
        ({"hw.py": ONE, "link.txt": "https://colab.research.google.com/drive/1"}, "has a link"),
        ({"hw.py": f"{ONE}from answers import *\n"}, "everything from answers"),
        ({"hw.ipynb": build_notebook(ONE, build_markdown_cell(FOUR))}, "in a Markdown or raw cell"),
        ({"hw.py": ONE, "onlinetext.html": f"<p>Also:</p><p>{FOUR}</p>"}, "in onlinetext.html"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zero_that_may_come_from_an_unread_file_is_pending(upload, files, cause):
    row = upload(files)
    assert row["four"] == "" and cause in row["notes"]


def test_data_exports_and_project_files_leave_a_zero_standing(upload):
    names = "hw.html", "hw.py.bak", "data.csv.gz", "pyproject.toml", "Makefile", "weights.bin"
    row = upload({"hw.py": f"path = 'weights.bin'\n{ONE}", **{name: name for name in names}})
    assert row == {"score": "1", "notes": "", "four": "0", "proof": "0"}


def test_a_star_import_of_an_available_module_leaves_a_zero_standing(upload):
    imports = "".join(f"from {name} import *\n" for name in ("__main__", "cmath", "numpy", "own"))
    assert upload({"hw.py": imports + ONE, "own.py": "x = 1"})["four"] == "0"


def test_an_unread_file_leaves_right_and_unrelated_wrong_answers_standing(upload):
    row = upload({"hw.py": build_script(3), "proof.rar": b"Rar!"})
    assert (row["score"], row["four"], row["proof"]) == ("3", "0", "")
    row = upload({"hw.py": build_script(3, "Alpha"), "proof.rar": b"Rar!"})
    assert row["four"] == "0" and "proof.rar may hold answers" in row["notes"]


# Changed file names


@pytest.mark.parametrize(
    "name", ["hw.ipynb.json", "hw.ipynb.txt", "hw.json", "hw", "hw.ipynb (1)", "hw.py.txt"]
)
def test_code_under_another_suffix_is_graded(upload, name):
    source = "from helpers import *\n" + FOUR
    row = upload({name: source if ".py" in name else build_notebook(source), "helpers.py": ONE})
    assert (row["score"], row["notes"]) == ("5", "")


def test_a_backup_does_not_replace_the_notebook(upload):
    assert (
        upload({"hw.ipynb": build_notebook(ONE), "hw.ipynb.bak": build_notebook(build_script(7))})[
            "score"
        ]
        == "1"
    )


def test_a_renamed_notebook_is_a_submission_of_its_own(results, tmp_path):
    results.run_batch_from(
        write_files(tmp_path / "class", {"a.b.ipynb.json": build_notebook(build_script(7))})
    )
    assert results.read_column() == {"a.b": "7"}


def test_canvas_file_names_are_restored(results):
    source = "import gzip, helper\ndef four(x):\n    return x + int({} + helper.zero)\n"
    results.run_batch(
        {
            "a_1_901_hw-7.py": source.format("int(gzip.open('data.csv.gz').read())"),
            "a_1_902_data-1.csv.gz": gzip.compress(b"4"),
            "a_1_903_helper-0f8fad5b-d9cb-469f-a165-70867728950e.py": "zero = 0",
        }
    )
    assert (results.read_column("four"), results.read_column("notes")) == ({"1": "4"}, {"1": ""})


# Written answers


@pytest.mark.parametrize("named_answer", ["", "See the text box."])
@pytest.mark.parametrize("name", ["/onlinetext.html", "_onlinetext.html", "/Online text"])
def test_online_text_is_offered_as_a_written_answer(results, name, named_answer):
    page = "<!DOCTYPE html><html><body><p>x<sup>2</sup> &gt; 0.</p></body></html>"
    prefix = "Sam Kim_1_assignsubmission_"
    results.run_batch(
        {f"{prefix}file/hw.py": build_script(7, named_answer), f"{prefix}onlinetext{name}": page}
    )
    text = read_written_answer(results).text
    assert results.read_column("proof") == {"1": ""}
    assert text.startswith(named_answer) and text.endswith("x^(2) > 0.")


def test_an_image_pasted_into_online_text_is_kept(grade_work):
    image = io.BytesIO()
    Image.effect_noise((1100, 1100), 90).save(image, "PNG")
    page = f'<img src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    written_answer = grade_work({"hw.py": DISTANCE, "onlinetext.html": page}).written_answers[
        "ex10_proof"
    ]
    assert len(page) > 2**20
    assert [attachment.data for attachment in written_answer.attachments] == [image.getvalue()]


def test_online_text_under_a_heading_serves_that_item_alone(grade_work):
    page = "<h3>Exercise 10</h3><p>Subtract.</p>"
    cells = build_markdown_cell("### ex3_proof\nSplit w.")
    written_answers = grade_work(
        {"hw.ipynb": build_notebook(cells), "onlinetext.html": page}
    ).written_answers
    assert {
        name
        for name, written_answer in written_answers.items()
        if "Subtract" in written_answer.text
    } == {"ex10_proof"}


def test_pages_are_in_numeric_order(grade_work):
    names = ["proof.jpg", "proof_1.png", "Proof_2.jpg", "proof_10.jpg"]
    written_answer = grade_work({name: name for name in sorted(names)}).written_answers[
        "ex10_proof"
    ]
    assert [attachment.name for attachment in written_answer.attachments] == names


@pytest.mark.parametrize("suffix", ["py", "ipynb"])
def test_another_sheets_starter_is_no_answer(tmp_path, suffix):
    for sheet in ("ps4", "hw2"):
        run_grade("start", tmp_path, "--sheet", sheet, "--format", suffix)
    (tmp_path / f"hw2.{suffix}").rename(tmp_path / f"next.{suffix}")
    report = json.loads(run_grade(tmp_path, "--sheet", "ps4", "--json", status=1).stdout)
    assert {item["status"] for item in report["items"]} == {"missing"}
