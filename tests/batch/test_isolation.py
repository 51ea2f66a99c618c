"""A grade is a function of the work and the key: no classmate, worker or crash changes it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from hypothesis import given, settings, strategies as st

from support.commands import (
    GRADE,
    grade_to_json,
    read_grades,
    run_command,
    run_grade,
    start_process,
    wait_until,
)
from support.samples import BIAS, DISTANCE, SIGNED_DISTANCE, build_notebook, write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a batch needs Linux")

SEED = 5
ONLY = "--only", "8", "--only", "svm_bias", "--only", "ex11_bias", "--only", "ex10_proof"
# Each submission leaves state in its process, or would detect another's.
WORK = {
    "writer": {"hw.py": f"{BIAS}for up in ('..', '../..'): open(f'{{up}}/note', 'w').write('-4')"},
    "reader": {"hw.py": "ex11_bias = open('../../note').read()"},
    "sklearn": {"hw.py": f"import sklearn.svm, seaborn\n{SIGNED_DISTANCE}"},
    "joblib": {"hw.py": "from joblib import ex11_bias", "joblib.py": "ex11_bias = -4"},
    "both": {"hw.py": "import sklearn\nfrom joblib import svm_bias", "joblib.py": BIAS},
    "memory": {
        "hw.py": f"import numpy, sklearn\nkept = numpy.zeros(1800 * 2**17)\n{BIAS}"
        "ex11_bias = kept[0] - 4"
    },
    "colours": {"hw.py": "import matplotlib.pyplot as plt\nex11_bias = -4 + len(plt.colormaps())"},
    "modules": {"hw.py": "import sys\nex11_bias = -4 + ('scipy.stats' in sys.modules)"},
    "settings": {"hw.py": f"import numpy, os\nnumpy.seterr(all='raise')\nos.chdir('..')\n{BIAS}"},
    "random": {
        "hw.py": "import numpy, os\ndef svm_bias(*_):\n    print(os.getcwd(), object())\n"
        "    return numpy.random.rand() + hash('a') % 7"
    },
    "crash": {"hw.ipynb": build_notebook("import os\nos.abort()", DISTANCE, "ex10_proof = 'Text'")},
}


def extract_outcome(report):
    return {key: report[key] for key in ("score", "notes", "items")}


@pytest.fixture(scope="module")
def solo_outcomes(tmp_path_factory):
    reports = {}
    for name, files in WORK.items():
        directory = write_files(tmp_path_factory.mktemp(name), files)
        process = run_grade(
            directory, "--json", "--seed", SEED, "--sheet", "ps4", *ONLY, status=None
        )
        reports[name] = extract_outcome(json.loads(process.stdout))
    return reports


def test_the_score_of_each_submission_in_isolation(solo_outcomes):
    assert {name: report["score"] for name, report in solo_outcomes.items()} == {
        **dict.fromkeys(["reader", "colours", "random"], 0),
        **dict.fromkeys(["joblib", "modules"], 1),
        **dict.fromkeys(["writer", "both", "settings", "crash"], 3),
        "sklearn": 1.5,
        "memory": 4,
    }
    assert "PermissionError" in solo_outcomes["writer"]["notes"][0]


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as workers:
        yield workers.scheduler_address


@pytest.mark.parametrize(
    "executor_options", [("--jobs", 1), ("--jobs", 2), ("--jobs", 3), "Dask"], ids=str
)
def test_a_report_is_the_same_in_any_class(
    solo_outcomes, tmp_path_factory, request, executor_options
):
    options = (
        ("--scheduler", request.getfixturevalue("cluster"))
        if executor_options == "Dask"
        else executor_options
    )

    @settings(max_examples=2)
    @given(st.permutations(list(WORK)), st.lists(st.sampled_from(list(WORK)), max_size=4))
    def assert_solo_outcomes(order, repeated):
        directory = tmp_path_factory.mktemp("class")
        students = {f"s{n:02}": name for n, name in enumerate([*order, *repeated])}
        for student, name in students.items():
            write_files(directory / "class" / student, WORK[name])
        batch_options = "--seed", SEED, "--sheet", "ps4", *ONLY, *options
        run_grade("batch", "class", "--out", "out", *batch_options, cwd=directory)
        for student, name in students.items():
            report = json.loads((directory / f"out/feedback/{student}.json").read_text())
            assert extract_outcome(report) == solo_outcomes[name], name

    assert_solo_outcomes()


# Writes its pid to the file `waiting`, and blocks until that is removed. Both are in one
# statement, so that a reload without the killed statement does not write the file again.
BLOCKING_SCRIPT = f"""import os, time
{BIAS}
def wait():
    open("waiting", "w").write(str(os.getpid()))
    while os.path.exists("waiting"): time.sleep(0.01)
wait()
ex11_bias = -4
{SIGNED_DISTANCE}"""


def find_waiting_child(temporary, seen_pids):
    def find_new_child():
        for path in temporary.glob("grader-*/*/submission/waiting"):
            with suppress(OSError, ValueError):
                if int(path.read_text()) not in seen_pids:
                    return path, int(path.read_text())
        return None

    path, pid = wait_until(find_new_child)
    seen_pids.add(pid)
    return path, psutil.Process(pid)


def start_batch(directory, *options):
    (directory / "tmp").mkdir(exist_ok=True)
    command = *GRADE, "batch", "class", "--out", "out", *ONLY, *options
    return start_process(
        *command, cwd=directory, env={**os.environ, "TMPDIR": str(directory / "tmp")}
    )


def kill_child(child, _batch):
    child.kill()


def kill_warm_processes(child, _batch):
    warm = [
        parent for parent in child.parents() if "grader.child.main" in " ".join(parent.cmdline())
    ]
    for value in reversed(warm):
        value.kill()


def kill_workers(_child, batch):
    for value in psutil.Process(batch.pid).children():
        if "spawn_main" in " ".join(value.cmdline()):
            value.kill()


@pytest.mark.parametrize("kill", [kill_child, kill_warm_processes, kill_workers])
def test_a_killed_process_is_started_again(tmp_path, kill):
    write_files(tmp_path / "class", {"a.py": f"import scipy\n{BLOCKING_SCRIPT}", "b.py": BIAS})
    seen_pids = set()
    with start_batch(tmp_path, "--jobs", 2) as process:
        kill(find_waiting_child(tmp_path / "tmp", seen_pids)[1], process)
        find_waiting_child(tmp_path / "tmp", seen_pids)[0].unlink()
        assert process.wait() == 0
    assert [row["score"] for row in read_grades(tmp_path / "out").values()] == ["5.5", "3"]
    assert not os.listdir(tmp_path / "tmp")


def test_work_that_is_killed_twice_is_pending_and_graded_by_the_next_run(tmp_path):
    write_files(tmp_path / "class", {"a.py": BLOCKING_SCRIPT})
    seen_pids = set()
    with start_batch(tmp_path) as process:
        for _ in range(2):
            find_waiting_child(tmp_path / "tmp", seen_pids)[1].kill()
        assert process.wait() == 0
    row = read_grades(tmp_path / "out")["a"]
    assert (row["svm_bias"], row["point_plane_distance"]) == ("3", "")
    with start_batch(tmp_path) as process:
        find_waiting_child(tmp_path / "tmp", seen_pids)[0].unlink()
        assert process.wait() == 0
    assert read_grades(tmp_path / "out")["a"]["score"] == "5.5"


@pytest.mark.parametrize(
    "save_statement",
    [
        "np.save('a.npy', np.ones(2**20))",
        "with tempfile.TemporaryFile() as f: np.save(f, np.ones(2**20)); np.save('a.npy', [1])",
        "try: open('a', 'wb').write(bytes(2**23)); np.save('a.npy', [1])\nexcept OSError: pass",
    ],
)
def test_a_full_temporary_disk_is_not_the_students_result(tmp_path, save_statement):
    if run_command("unshare", "-Urm", "true", status=None).returncode:
        pytest.skip("cannot mount a small disk here")
    work = f"import numpy as np, tempfile\n{save_statement}\nex11_bias = -4 * np.load('a.npy')[0]"
    write_files(tmp_path, {"class/a.py": work})
    script = """mkdir disk; mount -t tmpfs -o size=2m none disk; export TMPDIR=$PWD/disk
"$@"; cp -r out first; mount -o remount,size=50m disk; "$@" """
    command = *GRADE, "batch", "class", "--out", "out", "--only", "ex11_bias"
    run_command("unshare", "-Urm", "sh", "-ec", script, "-", *command, cwd=tmp_path)
    first = read_grades(tmp_path / "first")["a"]
    assert first["ex11_bias"] == "" and "disk is full" in first["notes"]
    assert read_grades(tmp_path / "out")["a"]["ex11_bias"] == "1"


def test_a_machine_with_less_memory_than_the_limit_gives_no_zero(tmp_path):
    write_files(tmp_path, {"hw.py": "import numpy\nex11_bias = numpy.zeros(1800 * 2**17)[0] - 4"})
    process = run_command("prlimit", f"--as={2**30}", *GRADE, tmp_path, "--json", status=2)
    assert {i["id"]: i["reason"] for i in json.loads(process.stdout)["items"]}[
        "ex11_bias"
    ] == "fault"
    assert grade_to_json(tmp_path)["ex11_bias"]["status"] == "pass"


def test_ctrl_c_ends_a_pool_whose_workers_are_sending(tmp_path):
    script = """from grader.runner.worker_pool import map_in_processes
for _ in map_in_processes(bytes, ((n, (2**25,)) for n in range(10**6)), 2):
    print(flush=True)"""
    for _ in range(4):
        with start_process(sys.executable, "-c", script, stderr=subprocess.DEVNULL) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT


def test_a_batch_first_reports_the_courses_missing_packages(tmp_path, small_course):
    write_files(small_course, {"grader.toml": 'packages = ["scikit-learn", "absent-package"]'})
    write_files(tmp_path, {"class/a.py": "def sample_variance(x): return x.var(ddof=1)"})
    process = run_grade("batch", "class", "--out", "out", "--course", small_course, cwd=tmp_path)
    assert "`pip install absent-package`" in " ".join(process.stderr.split())
    assert read_grades(tmp_path / "out")["a"]["score"] == "3"
