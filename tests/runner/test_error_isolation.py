"""An error in a submission costs only the items that depend on it."""

import pytest

from support.commands import grade_to_json
from support.samples import BIAS, DISTANCE, EXAMPLES, SIGNED_DISTANCE, build_notebook, write_files

BOTH = {"point_plane_distance": "pass", "svm_bias": "pass"}
SHORT_LIMITS = {"statement_seconds": 0.5, "item_seconds": 0.5}
MESSY_STATUSES = {
    "is_valid_gram": "pass",
    "jaakkola_solution": "error",
    "point_plane_distance": "pass",
    "ex8_distances": "pass",
    "ex10_proof": "pending",
    "svm_bias": "pass",
    "svm_decision": "error",
    "ex11_bias": "pass",
    "ex12_margin": "pass",
}


def test_the_messy_notebook(grade_work):
    graded = grade_work(
        {"messy.ipynb": (EXAMPLES / "messy.ipynb").read_bytes()}, statement_seconds=1
    )
    assert graded.statuses == MESSY_STATUSES
    assert "cell 5, line 1" in graded["jaakkola_solution"].message
    assert "cell 7, line" in graded.notes


@pytest.mark.parametrize(
    ("broken_code", "note"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("print('unclosed'", "SyntaxError"),
        ("x = '''unclosed", "SyntaxError"),
        ("import sys; sys.exit(3)", "exit()"),
        ("import os; os._exit(0)", "ended the Python process"),
        ("import os; os.abort()", "crashed"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("while True: pass", "still running"),
        ("while True:\n    try: sum(range(99))\n    except: pass", "still running"),
        ("sum(range(10 ** 13))", "still running"),
        ("import time; time.sleep(999)", "waiting"),
        ("while input() != 'q': pass", "input()"),
        ("while True: print('x' * 999)", "still running"),
        ("def f(): f()\nf()", "RecursionError"),
        ("x = bytearray(2 ** 33)", "MemoryError"),
        ("import sys; sys.stdout.close(); print(1); print = len = None; y", "NameError"),
    ],
)
def test_a_statement_between_two_answers(grade_work, broken_code, note):
    graded = grade_work(f"{DISTANCE}\n{broken_code}\n{BIAS}", run_all=True, **SHORT_LIMITS)
    assert graded.statuses == BOTH
    assert note in graded.notes


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("while True: pass", "timeout"),
        ("sum(range(10 ** 13))", "timeout"),
        ("exit()", "error"),
        ("import os; os._exit(0)", "error"),
        ("return K[99]", "error"),
        ("raise NotImplementedError('later')", "missing"),
    ],
)
def test_a_function_before_two_answers(grade_work, body, status):
    graded = grade_work(f"def is_valid_gram(K):\n    {body}\n{DISTANCE}{BIAS}", item_seconds=1)
    assert graded.pop("is_valid_gram").status == status
    assert {name: graded[name].status for name in BOTH} == BOTH


def test_the_last_definition_wins_but_not_a_placeholder(grade_work):
    stub = "def point_plane_distance(point, normal, offset):\n    raise NotImplementedError\n"
    graded = grade_work(SIGNED_DISTANCE + DISTANCE + stub + "ex11_bias = -4\nex11_bias = ...")
    assert graded.statuses == {"point_plane_distance": "pass", "ex11_bias": "pass"}


def test_an_earlier_definition_counts_only_if_it_passes(grade_work):
    broken = "def point_plane_distance(point, normal, offset)\n    return 1"
    assert grade_work(DISTANCE + broken).statuses == {"point_plane_distance": "pass"}
    result = grade_work(SIGNED_DISTANCE + broken)["point_plane_distance"]
    assert (result.status, result.score, result.place.line) == ("error", 0, 4)


def test_errors_inside_helpers_guards_and_import_lists(grade_work):
    graded = grade_work(
        {
            "hw.py": "from __future__ import annotations\nimport nowhere, math\n"
            "from solutions import svm_bias\nif __name__ == '__main__':\n    1 / 0\n"
            "    ex12_margin: Unknown = math.sqrt(2) / 4",
            "solutions.py": f"print(oops)\n{BIAS}\nif __name__ == '__main__':\n    del svm_bias",
        }
    )
    assert graded.statuses == {"svm_bias": "pass", "ex12_margin": "pass"}


def test_ipython_syntax(grade_work):
    work = build_notebook(
        "%pip install nothing\n!echo hello\n%load_ext autoreload\nfiles = !ls\nlen?",
        "import sympy\nsympy.init_printing()",
        "%%capture\nex11_bias = -4",
        "%time ex11_value = -0.5\ndisplay(3)\nget_ipython().run_line_magic('matplotlib', 'inline')",
        "from IPython import get_ipython\nget_ipython().system('ls')",
        "%%writefile made.py\nmargin = 0.354",
        "from made import margin as ex12_margin",
        "import grader\ngrader.check('11')\ngrader.check_saved()",
    )
    graded = grade_work({"hw.ipynb": work})
    assert graded.statuses == dict.fromkeys(["ex11_bias", "ex11_value", "ex12_margin"], "pass")
    assert not graded.notes


def test_a_function_outlives_a_result_that_takes_its_name(grade_work):
    graded = grade_work(
        f"{BIAS}svm_bias = 3.0\n{SIGNED_DISTANCE}point_plane_distance = [1]\n"
        "def ex11_bias(): return -4\nex11_bias = ex11_bias()"
    )
    assert graded.statuses == BOTH | {"point_plane_distance": "partial", "ex11_bias": "pass"}


def test_an_answer_inside_a_function_is_pointed_out(grade_work):
    graded = grade_work(
        "def main():\n    ex11_bias = -4\n    def slacks(X, t, w, b):\n        return 0"
    )
    assert not graded.statuses
    assert all("inside main" in graded[name].message for name in ("ex11_bias", "slacks"))


@pytest.mark.parametrize("use", ["from helper import b", "%run helper.py"])
def test_a_helper_that_the_work_rewrites_runs_as_rewritten(grade_work, use):
    work = build_notebook("open('helper.py', 'w').write('b = -4')", use, "ex11_bias = b")
    assert grade_work({"hw.ipynb": work, "helper.py": "b = +4"}).statuses == {"ex11_bias": "pass"}


def test_a_helper_in_a_directory_put_first_comes_before_a_library(grade_work):
    work = "import sys\nsys.path.insert(0, 'src')\nfrom scipy import b\nex11_bias = b"
    assert grade_work({"hw.py": work, "src/scipy.py": "b = -4"}).statuses == {"ex11_bias": "pass"}


@pytest.mark.parametrize("use", ["statistics.bias()", "statistics.mean([4])"])
def test_a_helper_that_pythons_own_module_hides_leaves_lost_points_to_a_person(grade_work, use):
    helper = "def bias(): return -4\ndef mean(x): return -x[0]"
    work = f"import statistics\nex11_bias = {use}\n{DISTANCE}"
    graded = grade_work({"hw.py": work, "statistics.py": helper})
    assert (graded["ex11_bias"].status, graded["point_plane_distance"].status) == (
        "pending",
        "pass",
    )
    assert "your own module statistics" in graded["ex11_bias"].message


@pytest.mark.parametrize(
    ("module", "use"),
    [("statistics", "importlib.import_module('statistics')"), ("grader", "__import__('grader')")],
)
def test_a_hidden_helper_is_noticed_when_it_is_imported_by_its_text(grade_work, module, use):
    graded = grade_work(
        {"hw.py": f"import importlib\nex11_bias = {use}.b", f"{module}.py": "b = -4"}
    )
    assert graded["ex11_bias"].status == "pending"
    assert f"your own module {module}" in graded.notes


@pytest.mark.parametrize("directory", ["lib", r".\lib", r"C:\Users\me\lib", "/Users/me/hw/lib/"])
@pytest.mark.parametrize(("module", "names"), [("mysvm", "*"), ("packaging", "ex11_bias")])
def test_a_helper_is_found_by_a_path_of_the_students_machine(grade_work, directory, module, names):
    work = (
        f"import sys\nsys.path.insert(0, {directory!r})\nfrom {module} import {names}\n{DISTANCE}"
    )
    graded = grade_work(
        {"hw.py": work, f"lib/{module}.py": "ex11_bias = -4", "a.py": "ex11_bias = 9"}
    )
    assert (graded["ex11_bias"].status, graded["point_plane_distance"].status) == ("pass", "pass")
    assert "hw.py and lib/" not in graded.notes


@pytest.mark.parametrize(("live", "status"), [(-4, "pass"), (4, "pending")])
def test_a_leftover_path_never_leads_to_a_backup(grade_work, live, status):
    work = "import sys\nsys.path += ['/Users/me/src', 'code']\nfrom mysvm import b\nex11_bias = b"
    files = {"hw.py": work, "code/mysvm.py": f"b = {live}", "old/src/mysvm.py": f"b = {-live}"}
    assert grade_work(files)["ex11_bias"].status == status


def test_a_file_that_is_imported_wins_over_its_backup(grade_work):
    work = f"import sys\nsys.path.append('src')\nimport mysvm\n{DISTANCE}"
    files = {"hw.py": work, "old/mysvm.py": "ex11_bias = 4", "src/mysvm.py": "ex11_bias = -4"}
    assert grade_work(files)["ex11_bias"].status == "pass"


def test_a_path_that_could_mean_two_directories_is_left_to_a_person(grade_work):
    work = "import sys\nsys.path.append('/Users/me/lib')\nfrom mysvm import b\nex11_bias = b"
    graded = grade_work({"hw.py": work, "old/lib/mysvm.py": "b = 4", "new/lib/mysvm.py": "b = -4"})
    assert graded["ex11_bias"].status == "pending"
    assert "your module mysvm" in graded["ex11_bias"].message and not graded["ex11_bias"].package


def test_feedback_does_not_show_where_the_reviewers_libraries_are(grade_work):
    graded = grade_work("def svm_bias(X, t, a):\n    from numpy import bias")
    assert graded.statuses == {"svm_bias": "error"}
    assert "from 'numpy' (/.../numpy/__init__.py)" in graded["svm_bias"].message


def test_a_librarys_not_implemented_error_is_no_placeholder(grade_work):
    graded = grade_work(
        "import numbers\ndef svm_bias(X, t, a):\n    return numbers.Complex.__abs__(a)"
    )
    assert graded.statuses == {"svm_bias": "error"}
    assert "line 3: NotImplementedError" in graded["svm_bias"].message


def test_experiments_cannot_crowd_out_grading(grade_work):
    experiment = "sum(i for i in range(10 ** 9))\n"
    needed = """import time
parts, start = [-4], time.process_time()
while time.process_time() < start + 0.1:
    parts.append(0)
ex11_bias = sum(parts)
"""
    work = experiment * 12 + needed + DISTANCE + BIAS
    graded = grade_work(work, run_all=True, statement_seconds=0.5, loading_seconds=1)
    assert {name for name in graded if graded[name].status == "pass"} == {*BOTH, "ex11_bias"}
    assert "was not run, nor were some later statements" in graded.notes


@pytest.mark.parametrize("broken_code", ["while True: pass\n", "import os; os._exit(1)\n"])
def test_a_statement_that_was_passed_over_never_costs_a_point(grade_work, broken_code):
    unnamed = "import os\nos.environ.update(BIAS='-4')\nex11_bias = float(os.getenv('BIAS', 0))\n"
    named = "half = sum([-0.25, -0.25])\nex11_value = half\n"
    graded = grade_work(
        broken_code * 13 + unnamed + named, statement_seconds=0.2, loading_seconds=0.5
    )
    assert graded.statuses == {"ex11_bias": "pending", "ex11_value": "pass"}


def test_running_out_of_time_earns_no_point(grade_work):
    mutating_code = "bias = [-4]\ndef spoil(): bias[0] = 4\nspoil()\nex11_bias = bias[0]\n"
    graded = grade_work(
        "while True: pass\n" * 3 + mutating_code, statement_seconds=0.5, loading_seconds=0.9
    )
    assert graded.statuses == {"ex11_bias": "pending"}


def test_plots_run_as_they_were_written(grade_work):
    graded = grade_work(
        """import matplotlib.pyplot as plt
plt.imshow([[0, 1]])
plt.text(0, 0, "a", transform=plt.gca().transAxes)
plt.colorbar()
plt.show()
plt.plot([1, 2, 3], [1, 2])
plt.show()
ex11_bias = -4""",
        run_all=True,
    )
    (note,) = graded.report.notes
    assert note.startswith("hw.py, line 6: ValueError: x and y must have same first dimension")


def test_a_chain_of_failures_is_one_note(grade_work):
    chain = "".join(f"v{n + 1} = v{n}\n" for n in range(79))
    graded = grade_work(f"v0 = open('absent')\n{chain}ex11_bias = v79")
    (note,) = graded.report.notes
    assert "line 1: FileNotFoundError" in note and "80 more statements" in note
    assert graded["ex11_bias"].message.count("because") == 1
    assert "FileNotFoundError" in graded["ex11_bias"].message


def test_threads_that_never_end_cost_only_their_statement(grade_work):
    work = """from concurrent.futures import ThreadPoolExecutor
import time
def spin(_):
    while True: pass
list(ThreadPoolExecutor(2).map(spin, [1, 2]))
import threading
ex11_bias = -3 - threading.active_count()"""
    assert grade_work(work, run_all=True, **SHORT_LIMITS).statuses == {"ex11_bias": "pass"}


def test_random_code_gives_the_same_report(grade_work):
    work = "import numpy as np\ndef svm_bias(*_): return np.random.default_rng().random()"
    first, second = grade_work(work), grade_work(work)
    assert first.statuses == {"svm_bias": "fail"} and float(first["svm_bias"].example.got) > 0
    assert first.report == second.report


def test_the_path_without_fork_recovers_too(tmp_path, small_course):
    (small_course / "grader.toml").write_text("[limits]\nstatement_seconds = 0.5")
    work = (
        "while True: pass\nsum(range(10 ** 13))\nimport os\nos.abort()\n"
        "open('hw.py', 'w').close()\ndef sample_variance(x): return x.var(ddof=1)"
    )
    directory = write_files(tmp_path / "work", {"hw.py": work})
    items = grade_to_json(directory, "--course", small_course, env={"GRADER_PORTABLE": "1"})
    assert items["sample_variance"]["status"] == "pass"
    assert (directory / "hw.py").read_text() == work


def test_unreachable_code_never_replaces_an_answer(grade_work):
    before = "import sys\nex7_w0 = -1\nex8_distances = [5, 7, 3]\nsign = 1\n"
    before += BIAS.replace("return", "return sign *")
    after = "sys.exit()\nex7_w0 = 1\nex8_distances.sort()\nsign = -1\nex11_bias = -4"
    for exit_call in ("sys.exit()", "import os; os._exit(0)"):
        graded = grade_work(before + after.replace("sys.exit()", exit_call))
        assert list(graded.statuses.values()) == ["pass"] * 4
    cells = "ex7_w0 = 1\nexit()", "ex7_w0 = -1"  # in a notebook, it ends only its own cell
    assert grade_work({"hw.ipynb": build_notebook(*cells)}).statuses == {"ex7_w0": "pass"}
