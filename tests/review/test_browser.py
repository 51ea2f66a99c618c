"""A TA's whole job, in a real browser."""

import base64
import json
import re
import shutil
import socket
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect

from grader.render.markdown import render_markdown

from support.commands import GRADE, read_grades, run_grade, run_refused, start_process, wait_until
from support.results import RUBRIC, Results, build_script, create_sums_course
from support.samples import (
    BIAS,
    DISTANCE,
    SIGNED_DISTANCE,
    build_code_cell,
    build_markdown_cell,
    build_notebook,
    build_pdf,
    build_zip,
    write_files,
)

ONLY = "--only", "point_plane_distance", "--only", "ex10_proof", "--jobs", 1
HOSTILE = (
    "<script>document.title = 'ran'</script> <img src=x onerror=\"document.title = 'ran'\"> "
    r"![a](http://127.0.0.2:9/a.png) $\text{<img src=x>} \href{javascript:1}{x}$"
)
DELAY_ANSWERS_SCRIPT = """
const originalFetch = fetch, released = new Promise((resolve) => { window.release = resolve; });
let loads = 0;
window.fetch = async (url, options) => {
  if (/\\d\\?/.test(url) && ++loads > 1) await released;
  return originalFetch(url, options);
};"""
SVG = "<svg xmlns='http://www.w3.org/2000/svg'><script>top.document.title = 'ran'</script></svg>"


def build_submission(function, proof, *more):
    return build_notebook(function, build_markdown_cell(f"### ex10_proof\n{proof}"), *more)


@contextmanager
def start_review(directory, reviewer="First"):
    with start_process(
        *GRADE, "review", directory, "--no-browser", "--marker", reviewer
    ) as process:
        address = re.search(r"http\S+", process.stdout.readline())[0]
        listening = psutil.Process(process.pid).net_connections()
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        yield address


def press_keys(page, *keys):
    """Press each of `keys` once an answer is displayed, and wait until all is saved."""
    for key in (*keys, None):
        expect(page.locator("#grading")).to_have_attribute("aria-busy", "false")
        if key:
            page.keyboard.press(key)
    expect(page.locator("#save-status")).not_to_contain_text("Saving")


def read_proof_grades(results):
    return [row["ex10_proof"] for row in read_grades(results).values()]


def expect_answer(page, text):
    page.click(f"#list a:has-text('{text}')")
    expect(page.locator("#answer")).to_contain_text(text)


PLATFORMS = {
    "canvas": (
        "roezoe_{}_90_hw.ipynb",
        "Student,ID,Section,Quiz (6),PS4 (7)\n    Points Possible,,,5.00,12.00\n"
        '"Roe, Zoë",11,A,4.50,{}\n"Roe, Zoë",12,A,,{}\n"Poe, Al",13,B,EX,{}\n"Low, Jo",14,B,1,\n',
        ["--column", "PS4"],
        "roezoe_11_90_feedback.ipynb",
    ),
    "moodle": (
        "Zoë Roe_{}_assignsubmission_file/hw.ipynb",
        "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)\n"
        "Participant 11,Zoë Roe,{},12.00,-\nParticipant 12,Zoë Roe,{},12.00,-\n"
        "Participant 13,Al Poe,{},12.00,-\nParticipant 14,Jo Low,,12.00,-\n",
        [],
        "Zoë Roe_11_assignsubmission_file/feedback.html",
    ),
}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_from_the_download_to_the_gradebook(tmp_path, page, platform):
    entry, book, column, feedback_name = PLATFORMS[platform]
    out = tmp_path / "out"
    uploads = {
        11: build_submission(DISTANCE, r"Alpha: $w^\top (x_1 - x_2) = 0$"),
        12: build_submission(SIGNED_DISTANCE, f"Beta {HOSTILE}"),
        13: build_submission(SIGNED_DISTANCE + "# the same", "Gamma"),
    }

    def run_batch():
        write_files(
            tmp_path, {"a.zip": build_zip({entry.format(k): v for k, v in uploads.items()})}
        )
        return run_grade("batch", tmp_path / "a.zip", "--out", out, *ONLY).stdout

    def export():
        write_files(tmp_path, {"book.csv": book.format("", "", "")})
        options = "--to", platform, "--gradebook", "book.csv", "--out", "filled.csv", *column
        output = run_grade("export", out, *options, cwd=tmp_path).stdout
        return (tmp_path / "filled.csv").read_text(), output

    run_batch()
    assert export()[0] == book.format("", "", "")
    with start_review(out) as address:
        page.goto(address)
        assert "roe" not in page.content().lower()
        page.click("text=ex10_proof")
        expect_answer(page, "Alpha")
        assert page.locator("#answer math").count() == 1
        press_keys(page, "a", "Enter")
        expect_answer(page, "Beta")
        assert page.locator("#answer :is(img, script, a, [href])").count() == 0
        press_keys(page, "1", "Tab", *"Why?", "Enter")
        expect_answer(page, "Gamma")
        press_keys(page, "1", "2", "Shift+Digit1", "Enter")
        expect(page.locator("#progress")).to_have_text("3 of 3 graded")
        assert page.title() == "ex10_proof"

        page.goto(address + "groups/point_plane_distance")
        assert page.locator("section").count() == 1
        page.fill("[name=score]", "2")
        page.fill("[name=comment]", "Only a sign")
        page.click("text=Save for the group")
        expect(page.locator("#save-status")).to_have_text("Saved")
        assert [row["score"] for row in read_grades(out).values()] == ["6", "3", "4"]
        assert "Why?" in (out / "feedback/13.html").read_text()

        uploads[12] = build_submission(SIGNED_DISTANCE, "Delta")
        assert "1 graded, 2 unchanged" in run_batch()
        assert read_grades(out)["12"]["ex10_proof"] == "1"
        filled, output = export()
        assert filled == book.format("12.00", "", "8.00") and "needs another look" in output
        page.goto(address + "mark/ex10_proof")
        expect(page.locator("#answer")).to_have_text("Delta")
        expect(page.locator("#flag")).to_be_visible()
        press_keys(page, "a", "Enter")

    filled, output = export()
    assert filled == book.format("12.00", "10.00", "8.00") and "(14)" in output
    run_grade("export", out, "--to", "feedback", "--out", tmp_path / "back.zip")
    assert b"3 of 3 written" in zipfile.ZipFile(tmp_path / "back.zip").read(feedback_name)


@pytest.fixture(scope="module")
def graded_class(tmp_path_factory):
    directory = tmp_path_factory.mktemp("marked")
    plot = {"output_type": "display_data", "data": {"image/svg+xml": SVG}}
    files = {
        "a.ipynb": build_submission(BIAS, "Alpha", build_code_cell("", outputs=[plot])),
        "b.ipynb": build_submission(BIAS + "# </pre><b>bold</b>", "Beta"),
        "c/hw.py": "ex10_proof = 'Gamma'",
        "c/proofs.pdf": build_pdf("red", "green", "blue"),
    }
    write_files(directory / "class", files)
    run_grade("batch", "class", "--out", "out", "--jobs", 1, cwd=directory)
    return directory / "out"


@pytest.fixture
def results(graded_class, tmp_path):
    return shutil.copytree(graded_class, tmp_path / "out")


def test_attachments_pages_and_overrides(results, page):
    with start_review(results) as address:
        page.goto(address + "mark/ex10_proof")
        expect_answer(page, "Alpha")
        assert page.locator("#pictures img").count() == 1
        picture = page.get_attribute("#pictures img", "src")
        expect_answer(page, "Gamma")
        press_keys(page, "]", "]")
        page.reload()
        expect(page.locator("#page-number")).to_have_text("Page 3 of 3")
        upright = page.locator("#pictures img").bounding_box()
        assert upright["height"] > upright["width"] > 0
        press_keys(page, "r", "Enter", "+", "Enter")
        rotated = page.locator("#pictures img").bounding_box()
        assert rotated["width"] > max(rotated["height"], upright["width"])
        page.goto(address + "mark/ex3_proof")
        expect(page.locator("#page-number")).to_have_text("Page 1 of 3")
        page.goto(re.sub(r"/[^/]+/$", picture, address))
        assert page.title() != "ran"

        page.goto(address + "student/2")
        assert "file 1" in page.content() and ".ipynb" not in page.content()
        expect(page.locator(".cell:has(#svm_bias) .code .nf")).to_have_text("svm_bias")
        expect(page.locator(".cell:has(#ex10_proof) .prose h3")).to_have_text("ex10_proof")
        page.goto(address)
        page.click("text=Show names")
        page.click("a:text-is('(b)')")
        expect(page.locator("body")).to_contain_text("</pre><b>bold</b>")
        form = page.locator("#override-svm_bias")
        form.locator("summary").click()
        form.locator("[name=score]").fill("0.5")
        form.locator("[name=comment]").fill("Copied")
        form.locator("button").click()
        expect(page.locator("#svm_bias .comment")).to_contain_text("Copied")
        form.locator("[name=score]").fill("0.25")
        page.reload()
        form.locator("button").click()
        expect(page.locator("#save-status")).to_have_text("Saved")
    assert read_grades(results)["b"]["svm_bias"] == "0.25"
    assert json.loads((results / "feedback/b.json").read_text())["score"] == 0.25


def test_a_key_acts_only_on_an_answer_that_is_on_screen(results, page):
    with start_review(results) as address:
        page.add_init_script(DELAY_ANSWERS_SCRIPT)
        page.goto(address + "mark/ex10_proof")
        press_keys(page)
        page.keyboard.type("a\na")
        page.evaluate("release()")
        press_keys(page, "Enter", "Escape")
        assert read_proof_grades(results).count("") == 2
        for _ in range(3):
            page.keyboard.down("a")
        page.keyboard.up("a")
        press_keys(page, "Enter", "Escape")
        assert read_proof_grades(results).count("") == 2
        press_keys(page, "Control+z")
        assert read_proof_grades(results) == [""] * 3

        press_keys(page, "m", *"25", "Escape")
        expect(page.locator("#save-errors")).to_contain_text("from 0 to 3")
        press_keys(page, "m", *"2,5", "Escape")
        expect(page.locator("#save-status")).to_have_text("Saved")
        page.click("#add")
        page.fill("#editor [name=comment]", "Say why.")
        page.fill("#editor [name=score]", "1")
        page.click("#editor .primary")
        page.click("#comments button:has-text('Say why. (−1)')")
        expect(page.locator("#deduction-note")).to_have_text("2.5 before deductions")
        expect(page.locator("#score")).to_have_value("1.5")
        assert sorted(read_proof_grades(results)) == ["", "", "1.5"]
        page.press("#student", "Enter")
        expect(page.locator("#staff-warnings")).to_be_visible()


def test_a_tab_outlasts_a_restart_and_an_old_address_does_not(results, page):
    with start_review(results) as first:
        page.goto(first + "mark/ex10_proof")
        closed = page.context.new_page()
        closed.goto(first + "mark/ex10_proof")
        expect_answer(closed, "Beta")
        expect_answer(page, "Alpha")
        press_keys(page)
        press_keys(closed)
    page.keyboard.type("1\n")
    closed.keyboard.type("a\n")
    expect(page.locator("#save-status")).to_contain_text("Not saved yet")
    closed.close()
    with start_review(results) as second:
        expect(page.locator("#save-status")).to_have_text("Saved")
        assert first != second and page.url.startswith(second)
        assert page.request.get(first).status == 403
        page.click("text=Overview")
        wait_until(lambda: page.title() and read_proof_grades(results) == ["1", "3", ""])


def test_bulk_grades_and_their_undo(tmp_path, page):
    same = build_script(7, "Alpha")
    results = Results(tmp_path, create_sums_course(tmp_path / "course"))
    results.run_batch({"a/hw.py": same, "b/hw.py": same, "c/hw.py": same, "d/hw.ipynb": "{"})
    with start_review(results.out) as address:
        page.goto(address + "student/4")
        page.fill("#zeros input", "Unreadable")
        page.click("#zeros button")
        expect(page.locator("#one .points")).to_have_text("0/1")
        page.click("#undo")
        expect(page.locator("#one .points")).to_have_text("-/1")
        page.click("#redo")
        expect(page.locator("#one .points")).to_have_text("0/1")

        page.goto(address + "mark/proof")
        expect(page.locator("#identical")).to_contain_text("2 other answers")
        press_keys(page, "i", "Enter", "1", "Enter", "a", "Enter")
        assert list(results.read_column("proof").values()) == ["1", "3", "3", "0"]
        expect(page.locator("#progress")).to_have_text("4 of 4 graded")
        page.click("#undo")
        expect(page.locator("#progress")).to_have_text("2 of 4 graded")
        page.select_option("#filter", label="Left to do")
        expect(page.locator("#list a:visible")).to_have_count(2)
        page.click("text=Next item")
        expect(page.locator("h1")).to_have_text("2 answers left for a person")


def test_a_port_that_is_taken_is_named(results):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"Port {port} cannot be used" in run_refused("review", results, "--port", port)


def test_a_stale_tab_overwrites_nothing(results, page):
    with start_review(results) as address:
        stale, form = page.context.new_page(), page.context.new_page()
        for tab in (page, stale):
            tab.goto(address + "mark/ex10_proof")
            expect_answer(tab, "Alpha")
        form.goto(address + "student/1")
        press_keys(page, "1", "2", "Enter")
        press_keys(stale, "c", *"late")
        expect(stale.locator("#save-errors")).to_contain_text("“late”) was not saved")
        expect(stale.locator("#save-status")).to_contain_text("Not saved")
        expect(stale.locator("#score")).to_have_value("2")

        override = form.locator("#override-ex10_proof")
        override.locator("summary").click()
        override.locator("[name=comment]").fill("Also late")
        override.locator("button").click()
        expect(form.locator("#save-errors")).to_contain_text("was not saved")
        expect(form.locator("#ex10_proof .points").first).to_have_text("2/3")
        expect(override.locator("[name=comment]")).to_have_value("Also late")
        assert read_grades(results)["a"]["ex10_proof"] == "2"
        stale.keyboard.type(", and a bit short")  # the rest of the sentence is no command
        press_keys(stale, "Escape")
        expect(stale.locator("#save-errors")).to_contain_text("“late, and a bit short”")
        expect(stale.locator("#save-errors p:has-text('“late')")).to_have_count(1)
        assert read_grades(results)["a"]["ex10_proof"] == "2"
        form.reload()
        expect(override.locator("[name=comment]")).to_have_value("Also late")
        press_keys(stale, "3", "Enter")
    assert read_grades(results)["a"]["ex10_proof"] == "3"


def test_a_sentence_or_a_bad_number_gives_no_grade(results, page):
    with start_review(results) as address:
        page.goto(address + "mark/ex10_proof")
        expect_answer(page, "Alpha")
        press_keys(page)
        for prose in (
            "that is not a proof",
            "a proof?\n0",
            "2c is 1",
            "100",
            "-1",
            "six",
            "x = 0",
            "$w$",
        ):
            page.keyboard.type(f"{prose}\n")
            expect(page.locator("#key-entry")).to_contain_text("Not a command")
            press_keys(page, "Escape")
        page.keyboard.type("sa")
        page.wait_for_timeout(800)
        page.keyboard.type("y why this holds\n")
        press_keys(page, "Tab")
        expect(page.locator("#comment")).to_have_value("say why this holds")
        press_keys(page, "Escape")
        expect(page.locator("#answer")).to_contain_text("Alpha")
        press_keys(page, "m", "7", "Enter")
        expect(page.locator("#save-errors")).to_contain_text("(7) was not saved")
        expect(page.locator("#answer")).to_contain_text("Alpha")
    assert read_proof_grades(results) == ["", "", ""]


def test_comments_keep_their_keys_and_are_undone_whole(tmp_path, sums_course, page):
    results = Results(tmp_path, sums_course)
    uploads = {
        "a.py": build_script(7, f"Alpha {'so ' * 200}zebra"),
        "b.py": build_script(7, "Beta"),
    }
    results.run_batch(uploads)
    page.set_viewport_size({"width": 1280, "height": 500})
    offered = page.locator("#comments button:first-child")
    with start_review(results.out) as address:
        page.goto(address + "mark/proof")
        page.fill("#search", "so  zebra")
        expect(page.locator("#list a:visible")).to_contain_text(["Alpha"])
        page.fill("#search", "")
        expect_answer(page, "Beta")
        press_keys(page, "c", *"Not a", "Escape")
        expect_answer(page, "Alpha")
        press_keys(page, "c", *"Say")
        press_keys(page, *" why.", "Escape")
        expect_answer(page, "Beta")
        press_keys(page, "c", "End", *" pro")
        press_keys(page, *"of.", "Escape")
        expect(offered).to_have_text(["⇧1 Not a proof.", "⇧2 Say why."])
        expect(page.locator("#history li")).to_have_count(2)
        press_keys(page, "Control+z")
        expect(page.locator("#comment")).to_have_value("Not a")

        page.locator("#comments button:text('Edit')").first.click()
        page.click("#hide-comment")
        expect(offered).to_have_text(["⇧2 Say why."])
        page.click("#show-hidden")
        expect(offered).to_have_count(2)
        for keys, details in ((["h", "Enter"], "#history"), (["?"], "#legend tr:first-child")):
            press_keys(page, *keys)
            expect(page.locator(details)).to_be_in_viewport()

        results.run_batch(uploads | {"b.py": build_script(7, "Beta, by induction")})
        page.reload()
        expect(page.locator("#flag ins")).to_contain_text("by induction")
        press_keys(page, "Shift+Digit1", "Tab", "Escape", "a", "Enter")
    manual_grade = results.read_answer("b")[1].history.manual_grade
    assert (manual_grade.share, manual_grade.comment, len(manual_grade.reused)) == (1, "", 1)


def test_an_open_tab_follows_a_reordered_rubric(tmp_path, page):
    results = Results(tmp_path / "class", create_sums_course(tmp_path / "course"))
    uploads = {"a.py": build_script(7, "Alpha"), "b.py": build_script(7, "Beta")}
    results.run_batch(uploads)
    with start_review(results.out) as address:
        page.goto(address + "mark/proof")
        expect_answer(page, "Alpha")
        reordered = dict(reversed(RUBRIC.items()))
        results.course = create_sums_course(tmp_path / "later", rubric=reordered)
        results.run_batch(uploads)
        page.keyboard.type("1\n")
        expect(page.locator(".criterion").first).to_contain_text("Induction")
        assert results.read_column("proof") == {"a": "", "b": ""}
        expect_answer(page, "Alpha")
        press_keys(page, "1", "Enter")
    assert results.read_column("proof") == {"a": "2", "b": ""}


def test_the_token_is_needed(results):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with start_review(results) as address:
        assert opener.open(address).status == 200
        guess = base64.urlsafe_b64encode(bytes(24)).decode()
        for path in ("/", f"/{guess}/", "/mark/ex10_proof"):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                opener.open(re.sub(r"/[^/]+/$", path, address))


def test_a_bundle_comes_back_with_its_conflicts(results, page, tmp_path):
    bundle = tmp_path / "bundle.sqlite"
    run_grade("review", results, "--pack", "ex10_proof", "--out", bundle)
    assert bundle.stat().st_size < (results / "results.sqlite").stat().st_size
    assert "may hold grades" in run_refused(
        "review", results, "--pack", "ex10_proof", "--out", bundle
    )
    with start_review(bundle, "Second") as address:
        page.goto(address + "mark/ex10_proof")
        press_keys(page, *["a", "Enter"] * 3)
    with start_review(results) as address:
        page.goto(address + "mark/ex10_proof")
        expect_answer(page, "Beta")
        press_keys(page, "1", "Tab", "Escape")
        output = run_grade("review", results, "--merge", bundle).stdout
        assert "Merged 2 grades" in output and "b: First gave 1, and Second gave 3" in output
        output = run_grade("review", results, "--merge", bundle).stdout
        assert "Merged 0 grades" in output and "b: First gave 1, and Second gave 3" in output
        assert read_proof_grades(results) == ["3", "1", "3"]
        page.reload()
        expect(page.locator(".conflict-side b")).to_have_text(["First gave 1", "Second gave 3"])
        press_keys(page, "c", *"Mine ", "Escape")
        expect(page.locator(".conflict-side")).to_contain_text(["Mine", "Second gave 3"])
        press_keys(page, "t", "Enter")
        expect(page.locator("#author")).to_have_text("by Second")
        expect(page.locator("#history")).to_contain_text("Mine")
        press_keys(page, "Control+z")
        expect(page.locator(".conflict-side")).to_contain_text(["Mine", "Second gave 3"])
        press_keys(page, "y", "Enter")
        expect(page.locator(".conflict-side")).to_have_count(0)
        expect_answer(page, "Alpha")
        expect(page.locator("#author")).to_have_text("by Second")
    assert (
        run_grade("review", results, "--merge", bundle).stdout.strip()
        == "Merged 0 grades for ex10_proof."
    )


@pytest.mark.parametrize(
    ("typed", "expected_html"),
    [
        (r"so \(x^2\)", "<msup>"),
        (r"so \[ \frac{a}{b} \]", "<mfrac>"),
        ("so \\begin{align} a &= b \\\\\n- c &= d \\end{align} and", "<mtable"),
        (r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$", "<mtable"),
        ("w*x1 = w*x2\nso", "w*x1 = w*x2<br>"),
        (r"$a \quad b$", 'width="1em"'),
    ],
)
def test_mathematics_as_students_type_it(typed, expected_html):
    assert expected_html in render_markdown(typed, by_student=True)
