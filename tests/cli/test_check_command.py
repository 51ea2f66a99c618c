"""`grade PATH`, and the other views of one report."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest

import grader

from support.commands import (
    GRADE,
    grade_to_json,
    parse_items,
    run_command,
    run_grade,
    run_refused,
    start_process,
)
from support.samples import (
    BIAS,
    DISTANCE,
    EXAMPLES,
    ROOT,
    SIGNED_DISTANCE,
    build_notebook,
    write_files,
)

MISTAKES = EXAMPLES / "typical_mistakes.py"
HOSTILE = r"""def svm_bias(*_):
    print("\x1b[2J[bold]printed[/bold]")
    raise ValueError("\x1b]0;title\x07[/x]<img src=x onerror=alert(1)>")"""


def test_json_is_the_contract(tmp_path):
    write_files(tmp_path, {"hw.py": f"print('noise')\n{DISTANCE}\noops"})
    only = "--only", "8", "--only", "ex3_proof"
    report = json.loads(run_grade(tmp_path, "--json", "--seed", 5, *only, status=1).stdout)
    assert [report[key] for key in ("sheet", "seed", "score", "max_score")] == ["ps4", 5, 3, 7]
    assert "NameError" in report["notes"][0]
    keys = "id", "exercise", "status", "score", "max_score", "mistake"
    assert [[result[key] for key in keys] for result in report["items"]] == [
        ["ex3_proof", "3", "missing", 0, 3, None],
        ["point_plane_distance", "8", "pass", 3, 3, None],
        ["ex8_distances", "8", "missing", 0, 1, None],
    ]


def test_exit_statuses(tmp_path):
    write_files(tmp_path, {"hw.py": BIAS})
    assert "3 of 3 automatic points" in run_grade(tmp_path, "--only", "svm_bias").stdout
    assert "Did you mean svm_bias?" in run_refused(tmp_path, "--only", "svm_bais")
    assert "no sheet ps5" in run_refused(tmp_path, "--sheet", "ps5")
    assert "hw2: 0 of" in run_grade(tmp_path, "--sheet", "hw2", status=1).stdout


def test_feedback_fits_80_columns_and_gives_the_next_step():
    text = run_grade(MISTAKES, status=1, env={"COLUMNS": "80"}).stdout
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text
    for part in ("called", "got", "expected", "typical_mistakes.py, line 20", "Not answered:"):
        assert part in text


def test_a_students_text_stays_text_in_a_terminal(tmp_path):
    write_files(tmp_path, {"hw.py": HOSTILE})
    text = run_grade(tmp_path, status=1, env={"FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert "\x1b[" in text and not re.search(r"\x1b(?!\[[\d;]*m)|\x07", text)
    assert "[bold]printed[/bold]" in text


@pytest.mark.parametrize(
    ("arguments", "expected_text", "forbidden_modules"),
    [
        (["--help"], "batch", "numpy|scipy|matplotlib|sklearn|nbformat"),
        (["list"], "svm_bias(X, t, a)", "numpy|scipy|matplotlib|sklearn|nbformat"),
        (["--version"], grader.__version__, "numpy"),
        ([EXAMPLES / "class/example_a.ipynb"], "ps4:", "nbformat|IPython|matplotlib|sklearn"),
    ],
)
def test_only_what_is_needed_is_imported(arguments, expected_text, forbidden_modules):
    process = run_command(
        sys.executable, "-X", "importtime", "-m", "grader", *arguments, status=None
    )
    assert expected_text in process.stdout
    assert not re.findall(rf"\| +(?:{forbidden_modules})\b.*", process.stderr)


def test_junit(tmp_path):
    write_files(tmp_path, {"hw.py": f"{HOSTILE}\n{DISTANCE}\nex3_proof = 'Text'"})
    run_grade(tmp_path / "hw.py", "--junit", tmp_path / "report.xml", status=1)
    tests = {e.get("name"): e for e in ElementTree.parse(tmp_path / "report.xml").iter("testcase")}
    outcomes = [
        [e.tag for e in tests[n]] for n in ("point_plane_distance", "svm_bias", "ex3_proof")
    ]
    assert outcomes == [[], ["failure"], ["skipped"]]


def test_the_page_works_offline_on_a_phone(tmp_path, page):
    write_files(tmp_path, {"hw.py": f"{MISTAKES.read_text()}\n{HOSTILE}"})
    run_grade(tmp_path / "hw.py", "--html", tmp_path / "page.html", status=1)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "page.html").as_uri())
    assert "Your line" in page.inner_text("#max_margin_hyperplane figure")
    assert "<img src=x onerror=alert(1)>" in page.inner_text("#svm_bias")
    page.click("#max_margin_hyperplane summary")
    assert page.locator("#max_margin_hyperplane math").first.is_visible()
    assert page.locator("#svm_bias img, script").count() == 0
    assert page.evaluate("document.querySelector('#max_margin_hyperplane img').naturalWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_pytest_reports_each_item(tmp_path):
    write_files(
        tmp_path, {"work/hw.ipynb": build_notebook(SIGNED_DISTANCE, BIAS, "ex3_proof = 'Text'")}
    )
    command = sys.executable, "-m", "pytest", "--grade", "work", "-p", "no:cacheprovider"
    text = run_command(*command, "-k", "distance or svm_bias or ex3", cwd=tmp_path, status=1).stdout
    assert "2 failed, 1 passed, 1 skipped" in text and "A distance never is" in text
    assert (
        "1 passed"
        in run_command(*command, "work/hw.ipynb::svm_bias", "--sheet", "ps4", cwd=tmp_path).stdout
    )


def test_the_plugin_loads_nothing_for_other_runs(tmp_path):
    own_option = "def pytest_addoption(parser): parser.addoption('--course')"
    test = "import sys\ndef test(): assert not {'numpy', 'grader.pipeline'} & set(sys.modules)"
    write_files(tmp_path, {"test_other.py": test, "conftest.py": own_option})
    only = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    process = run_command(
        sys.executable, "-m", "pytest", "-p", "grader.pytest_plugin", cwd=tmp_path, env=only
    )
    assert "1 passed" in process.stdout


@pytest.mark.parametrize("portable", ["", "1"])
def test_watch_checks_each_save(tmp_path, monkeypatch, portable):
    monkeypatch.setenv("GRADER_PORTABLE", portable)
    write_files(tmp_path, {"hw.ipynb": build_notebook(SIGNED_DISTANCE)})
    with start_process(*GRADE, tmp_path, "--watch") as process:

        def read_until(text):
            return next(line for line in process.stdout if text in line)

        assert "partial" in read_until("point_plane_distance")
        read_until("Watching")
        write_files(tmp_path, {"hw.ipynb": build_notebook(DISTANCE)[:50]})
        read_until("cut off")
        write_files(tmp_path, {"hw.ipynb": build_notebook(DISTANCE)})
        assert "partial 1.5/3 -> pass 3/3" in read_until("->")


def test_a_python_without_unix_gives_the_same_grades(install, tmp_path):
    programs = install(ROOT)
    patch = (
        "import sys; sys.modules.update(dict.fromkeys(['landlockpy', 'seccompy'])); "
        "__import__('psutil'); sys.modules['resource'] = None; "
        "[vars(module).pop(name, None) for module in (__import__('os'), __import__('signal')) "
        "for name in 'fork setsid killpg SIGALRM SIGXCPU setitimer'.split()]"
    )
    write_files(next(programs.parent.glob("lib/*/site-packages")), {"no-unix.pth": patch})
    work = EXAMPLES / "class/example_a.ipynb"
    report = run_command(programs / "grade", work, "--json", status=1, cwd=tmp_path).stdout
    assert parse_items(report) == grade_to_json(work)
    text = run_command(programs / "grade", MISTAKES, status=1, cwd=tmp_path).stdout
    assert "without confinement" in " ".join(text.split())


def test_installed_from_a_wheel_and_from_git(installed, install, tmp_path):
    source = tmp_path / "source"
    run_command("git", "init", "--quiet", source)
    git = "git", f"--git-dir={source}/.git", f"--work-tree={ROOT}"
    run_command(*git, "add", "--all")
    run_command(
        *git, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Copy"
    )
    write_files(
        tmp_path, {"submission/hw.ipynb": (EXAMPLES / "right/ps4_complete.ipynb").read_bytes()}
    )
    for programs in (installed, install(f"git+{source.as_uri()}")):
        report = run_command(programs / "grade", "submission/", "--json", cwd=tmp_path).stdout
        assert sum(value["score"] or 0 for value in parse_items(report).values()) == 95
        packages = next(programs.parent.glob("lib/*/site-packages"))
        assert (packages / "grader/bundled/solutions").is_dir()
        assert not (packages / "solutions").exists()
