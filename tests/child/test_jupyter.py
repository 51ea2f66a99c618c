"""What runs in Jupyter gets its points, and what cannot run here is never a silent zero."""

import pytest

from grader.model import magics

from support.commands import grade_to_json
from support.samples import BIAS, SIGNED_DISTANCE, build_code_cell, build_notebook, write_files

FILES = {
    "helper.ipynb": build_notebook("%matplotlib inline", "1 / 0", "four = offset + 3"),
    "settings.py": "import sys\nfour = 0\nif __name__ == '__main__':\n    four = 4\n"
    "arguments = sys.argv[1:]",
    "inside.py": "four = offset + 3",
    "my data/four.txt": "4",
    "my data/local.py": "four = 4",
}
WAIT = "import asyncio\nasync def later(x):\n    await asyncio.sleep(0.001)\n    return x"


@pytest.mark.parametrize(
    "cells",
    [
        ["offset = 1", "%run helper.ipynb"],
        ["offset = 1", "%run -i ./inside.py"],
        ["%run settings"],
        ["run settings.py"],
        ["%run -m settings"],
        ["%run settings.py 1 3", "four = sum(map(int, arguments))"],
        ["name = 'settings'", "if True:\n    %run {name}.py"],
        ["get_ipython().magic('run settings.py')"],
        ["%%writefile made.py\nfour = 4", "%run made.py"],
        ["%cd my data", "four = int(open('four.txt').read())"],
        ["cd 'my data'", "from local import four"],
        ["place = 'my data'", "%cd -q $place", "%run local", "%cd -", "open('settings.py')"],
        ["%pushd my data", "here = %pwd", "%popd", "four = int(open(f'{here}/four.txt').read())"],
        ["%env SIZE=3", "%set_env MORE 1", "import os\nn = %env SIZE", "four = int(n) + 1"],
        ["seen = []", "%timeit -n 1 -r1 seen.append(4)", "four = seen[0]"],
        ["four = 4", "%%timeit\nfour = 5"],
        ["%prun -s cumulative four = 4"],
        ["%%prun -l 5\nfour = 4"],
        ["# how long?\n%%time\nfour = 4"],
        ["def f():\n    y = %time 2 + 2\n    return y", "four = f()"],
        ["%%capture kept\n%%time\nfour = 4", "kept"],
        ["%pylab inline", "four = sqrt(16) * np.ones(1)[0]"],
        ["four = 4", "%%script false --no-raise-error\nfour = 5"],
        [
            "ls",
            "pwd",
            "ls -l",
            "pip install numpy",
            "% matplotlib inline",
            "time = 4",
            "four = time",
        ],
        [WAIT, "four = await later(4)"],
        [WAIT, "task = asyncio.create_task(later(4))", "four = await task"],
        [WAIT, "four = sum(await asyncio.gather(later(1), asyncio.to_thread(int, 3)))"],
        [WAIT, "four = asyncio.run(later(4))", "await later(1)"],
        [WAIT, "four = asyncio.get_event_loop().run_until_complete(later(4))"],
        [
            "from multiprocessing.pool import ThreadPool",
            "four = sum(ThreadPool(2).map(abs, [1, 3]))",
        ],
        ["from multiprocessing.dummy import Pool", "with Pool(2) as p: four = p.apply(abs, [4])"],
        ["from tqdm.notebook import tqdm, trange", "four = sum(tqdm([1, 2])) + sum(trange(2))"],
        ["from tqdm.auto import tqdm", "four = sum(tqdm([1, 3]))"],
    ],
    ids=lambda cells: " | ".join(cells)[-50:],
)
def test_it_works(grade_work, cells):
    graded = grade_work(FILES | {"hw.ipynb": build_notebook(*cells, "ex11_bias = -four")})
    assert graded.statuses == {"ex11_bias": "pass"}
    assert all("ZeroDivisionError" in note for note in graded.report.notes)


def test_progress_bars_need_no_widgets(grade_work):
    work = """import sys
sys.modules["ipywidgets"] = None
from tqdm.notebook import tqdm
ex11_bias = -sum(tqdm([1, 3]))"""
    assert grade_work(work).statuses == {"ex11_bias": "pass"}


def test_answers_in_a_notebook_that_is_run_see_the_names_before_it(tmp_path):
    work = {
        "hw.ipynb": build_notebook("offset = 1", "%run parts/answers.ipynb"),
        "parts/answers.ipynb": build_notebook("ex11_bias = -3 - offset"),
    }
    write_files(tmp_path, work)
    for path in (tmp_path, tmp_path / "hw.ipynb"):
        assert grade_to_json(path)["ex11_bias"]["status"] == "pass"


@pytest.mark.parametrize(
    "cells",
    [
        ["%store -r four"],
        ["%load settings.py"],
        ["%run absent.py"],
        ["%%cython\nfour = 4"],
        ["%%bash --out four\necho 4"],
        ["%macro m 1-2"],
        ["%load_ext autoreload\n%autoreload 2\nimport inside", "%%writefile inside.py\nx = 1"],
    ],
    ids=str,
)
def test_a_magic_that_cannot_run_leaves_lost_points_to_a_person(grade_work, cells):
    graded = grade_work(
        FILES | {"hw.ipynb": build_notebook(*cells, "ex11_bias = -four", BIAS, SIGNED_DISTANCE)}
    )
    automatic = {result.id: result for result in graded.report.automatic_results}
    assert automatic.pop("svm_bias").status == "pass"
    assert {(result.score, result.reason) for result in automatic.values()} == {
        (None, "environment")
    }
    assert "hw.ipynb, cell" in graded["slacks"].message
    assert graded["ex3_proof"].status == "missing"


@pytest.mark.parametrize(
    "cells",
    [
        ["!uv run make.py", "four = int(open('made.txt').read())"],
        ["!conda run -n base python make.py install", "four = int(open('made.txt').read())"],
        ["!sort a -o made.txt", "four = int(open('made.txt').read())"],
        ["!echo $(touch made.txt)", "four = int(open('made.txt').read())"],
        ["!python make.py", "four = int(open('made.txt').read())"],
        ["!echo 5 > 'my data/four.txt'", "four = int(open('my data/four.txt').read()) - 1"],
        ["%%bash\ntouch a b c d", "import glob\nfour = len(glob.glob('?'))"],
        ["%mkdir out", "open('out/a', 'w')\nfour = len(open('out/a').read())"],
        ["import os\nos.system('make')", "four = 4 if os.path.exists('made') else 0"],
        ["import glob", "four = len(glob.glob('/content/*.txt'))"],
        ["import numpy as np", "four = np.float_(4)"],
        ["names = !ls", "four = len(names)"],
        ["%cd /content/drive/MyDrive", "four = int(open('four.txt').read())"],
        ["%%capture kept\nprint(4)", "four = int(kept.stdout)"],
        ["four = int(input())"],
        ["2 + 2", "four = _"],
        ["import multiprocessing", "four = sum(multiprocessing.Pool(2).map(abs, [1, 3]))"],
        ["import pandas as pd", "four = len(pd.DataFrame([1]).to_xarray())"],
        [
            "w = 0",
            "def train():\n    global w\n    import absent\n    w = 4",
            "train()",
            "four = w",
        ],
        ["w = 1", "from absent import x\nw = x", "w = w * 2", "four = (lambda: w)()"],
    ],
    ids=lambda cells: " | ".join(cells)[-50:],
)
def test_what_depends_on_a_skipped_step_is_pending_and_the_rest_is_graded(grade_work, cells):
    graded = grade_work(
        FILES | {"hw.ipynb": build_notebook(*cells, "ex11_bias = -four", SIGNED_DISTANCE)}
    )
    assert graded.statuses == {"ex11_bias": "pending", "point_plane_distance": "partial"}
    assert graded["ex11_bias"].reason == "environment"


@pytest.mark.parametrize(
    "slow",
    ["w = sum(i for i in range(10**10))", "w = bytearray(2**33)", "from numpy import gone as w"],
)
def test_a_cell_that_finished_in_jupyter_and_cannot_here_is_pending(grade_work, slow):
    def get_status(**saved):
        work = build_notebook(build_code_cell(slow, **saved), "ex11_bias = w")
        return grade_work({"hw.ipynb": work}, statement_seconds=0.3)["ex11_bias"].status

    interrupt_outputs = [{"output_type": "error", "ename": "KeyboardInterrupt"}]
    assert get_status(execution_count=1) == "pending"
    assert get_status() == get_status(execution_count=1, outputs=interrupt_outputs) == "error"


def test_a_function_that_reads_a_stale_global_is_pending(grade_work):
    work = "scale = 2\nimport absent\nscale = absent.one\ndef svm_bias(*_): return scale"
    assert grade_work(work).statuses == {"svm_bias": "pending"}


def test_commands_that_only_show_or_install_change_no_grade(grade_work):
    cells = "!pip install -q numpy>=2 > /dev/null\n!ls | head\n%reset -f", "%%bash\necho 'a > b'"
    graded = grade_work(
        FILES | {"hw.ipynb": build_notebook(*cells, "ex11_bias = len(open('inside.py').read())")}
    )
    assert (graded.statuses, graded.notes) == ({"ex11_bias": "fail"}, "")


def test_each_of_ipythons_own_magics_has_been_considered(grade_work):
    from IPython.core.interactiveshell import InteractiveShell

    built_in = InteractiveShell().magics_manager.lsmagic()
    cells = [f"%{name}" for name in built_in["line"]] + [f"%%{n}\n1" for n in built_in["cell"]]
    handled_magics = {
        *magics.AUTOMAGICS,
        *magics.WRAPPER_MAGICS,
        *magics.SHELL_MAGICS,
        "file",
        "writefile",
    } - {"load"}
    inconclusive_cells = [
        cell for cell in cells if cell.split()[0].strip("%") not in handled_magics
    ]
    assert {cell.split()[0].strip("%") for cell in inconclusive_cells} <= {
        *("autocall", "code_wrap", "ed", "edit", "load", "loadpy", "macro", "rerun", "sc"),
        *("perl", "pypy", "python", "python2", "python3", "ruby", "script"),
    }
    for cell in inconclusive_cells:
        assert (
            grade_work({"hw.ipynb": build_notebook(cell, "ex11_bias = b")})["ex11_bias"].score
            is None
        ), cell
    others = [cell for cell in cells if cell not in inconclusive_cells]
    assert grade_work({"hw.ipynb": build_notebook(*others, "ex11_bias = 1")}).statuses == {
        "ex11_bias": "fail"
    }


@pytest.mark.parametrize(
    ("path", "status"),
    [
        (r"data\b.txt", "pending"),
        ("data/B.txt", "pending"),
        ("/home/student/ps4/other.txt", "pending"),
        (r"C:\Users\student\other.txt", "pending"),
        ("data/other.txt", "error"),
    ],
)
@pytest.mark.parametrize("read_expression", ["np.loadtxt({!r})", "open({!r}).read()"])
def test_a_path_that_works_on_the_students_machine(grade_work, path, status, read_expression):
    work = f"import numpy as np\nex11_bias = float({read_expression.format(path)})"
    assert grade_work({"hw.py": work, "data/b.txt": "-4"}).statuses == {"ex11_bias": status}


def test_a_module_that_a_shell_command_unpacks_is_not_just_a_missing_package(grade_work):
    result = grade_work(
        {"hw.ipynb": build_notebook("!unzip h.zip", "from helper import svm_bias")}
    )["svm_bias"]
    assert result.status == "pending" and "a shell command" in result.message


def test_code_that_relies_on_a_reset_is_left_to_a_person(grade_work):
    guarded_read = "try:\n    ex11_bias = b\nexcept NameError:\n    ex11_bias = -4"
    for last, status in ((guarded_read, "pending"), ("ex11_bias = 7", "fail")):
        assert (
            grade_work({"hw.ipynb": build_notebook("b = 7", "%reset -f", last)})["ex11_bias"].status
            == status
        )


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        (["%load helpers.py", "ex11_bias = 3"], "fail"),
        (["ex11_bias = 3", "%load helpers.py"], "fail"),
        (["%store -r", "ex11_bias = 3"], "fail"),
        (["ex11_bias = 3", "%store -r"], "pending"),
        (["%load helpers.py", "ex11_bias = abs(3)"], "pending"),
    ],
)
def test_a_wrong_literal_fails_unless_a_later_magic_may_replace_it(grade_work, cells, status):
    assert grade_work({"hw.ipynb": build_notebook(*cells)})["ex11_bias"].status == status
