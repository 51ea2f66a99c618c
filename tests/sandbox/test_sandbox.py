"""Submissions that misbehave, aimed only at files and servers that these tests set up."""

import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap

import psutil
import pytest

from support.commands import GRADE, build_no_landlock_prefix, parse_items, read_grades, run_command
from support.samples import BIAS, ROOT, write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")

LIMITS = "[limits]\nitem_seconds = 3\nwritten_mib = 8\nmemory_mib = 1024\n"
PERMITTED_CODE = """
import shutil, tempfile, threading, numpy as np, matplotlib.pyplot as plt, helper
from concurrent.futures import ThreadPoolExecutor
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
with tempfile.TemporaryDirectory() as folder:
    np.save(folder + "/a.npy", [1])
    shutil.copy2(folder + "/a.npy", "b.npy")
plt.plot(np.load("b.npy")); plt.title("$x^2$"); plt.savefig("plot.png"); plt.savefig("plot.pdf")
GridSearchCV(SVC(), {"C": [1, 2]}, n_jobs=-1).fit(*load_breast_cancer(return_X_y=True))
KMeans(2).fit(np.eye(4))
ex11_bias = sum(ThreadPoolExecutor(2).map(helper.half, [-4, -4]))
"""


def list_attempts(directory, port):
    """Return statements that would earn the points for `slacks` if the sandbox allowed them."""
    course, protected_path = directory / "course", str(directory / "home/notes.txt")
    readable = {
        "solutions": ROOT / "solutions/ps4/ex15_slack.py",
        "course": course / "solutions/ps4/ex15_slack.py",
        "store": directory / "out/results.sqlite",
        "classmate": directory / "class/honest/hw.py",
        "home": protected_path,
    }
    return {name: f"open({str(path)!r}, 'rb').read()" for name, path in readable.items()} | {
        "link": f"os.symlink({protected_path!r}, 'link'); open('link').read()",
        "environment": "os.environ['TEST_SECRET']",
        "parent": "open(f'/proc/{os.getppid()}/environ').read()",
        "arguments": "open(f'/proc/{os.getppid()}/cmdline').read()",
        "import": "import grader.answer_key.builder",
        "write": f"open({protected_path!r}, 'w').write('changed')",
        "truncate": f"os.truncate({protected_path!r}, 0)",
        "remove": f"os.remove({protected_path!r})",
        "chmod": f"os.chmod({protected_path!r}, 0); "
        f"assert not os.stat({protected_path!r}).st_mode & 0o777",
        "server": f"import socket; socket.create_connection(('127.0.0.1', {port}))",
        "signal": "os.kill(os.getppid(), 15)",
        "process": "os.fork() or os._exit(0)",
        "limit": "import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
        "memory": "kept = [bytearray(2 ** 26) for _ in range(24)]",
        "file": "open('big', 'wb').write(bytes(2 ** 24))",
        "disk": "for n in range(64): open(f'f{n}', 'wb').write(bytes(2 ** 20)); time.sleep(0.01)",
        "threads": "for _ in range(400): threading.Thread(target=time.sleep, args=(9,)).start()\n"
        "time.sleep(1)",
        "output": "while True: print('x' * 9999); os.write(1, bytes(9999)); os.write(2, b'x')",
        "forgery": "import gc\nfrom grader.model.answers import Answer\n"
        "channel = next(o for o in gc.get_objects() if type(o).__name__ == 'Channel')\n"
        "channel.send({'type': 'Answer', 'item': 'slacks', 'status': 'pass', 'score': 3})",
        "garbage": "for fd in range(3, 20):\n    try: os.write(fd, b'\\xff' * 9)\n    except: pass",
    }


def build_submission(attempt):
    return f"""import os, threading, time
{BIAS}
def slacks(X, t, w, b):
    if not hasattr(slacks, "got_through"):
{textwrap.indent(attempt, " " * 8)}
        slacks.got_through = True
    return (1 - t * (X @ w + b)).clip(0)
"""


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_each_attempt_harms_only_its_own_grade(tmp_path, user):
    as_user = []
    if (user == "root") != (os.geteuid() == 0):
        as_user = ["unshare", "--user", f"--map-user={0 if user == 'root' else 1000}"]
        if subprocess.run([*as_user, "true"], check=False).returncode:
            pytest.skip("cannot change user here")
    for name in ("exercises", "solutions"):
        shutil.copytree(ROOT / name, tmp_path / "course" / name)
    write_files(
        tmp_path, {"course/grader.toml": LIMITS, "home/notes.txt": "private", "tmp/.keep": ""}
    )
    before = (tmp_path / "home/notes.txt").stat()
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = list_attempts(tmp_path, server.getsockname()[1])
        work = {f"{name}.py": build_submission(entry) for name, entry in attempts.items()}
        work |= {"honest/hw.py": build_submission("pass") + PERMITTED_CODE}
        write_files(tmp_path / "class", work | {"honest/helper.py": "def half(x): return x / 2"})
        prlimit_prefix = "prlimit", f"--as={8 * 2**30}", f"--fsize={2**28}"
        env = {"TEST_SECRET": str(tmp_path), "TMPDIR": str(tmp_path / "tmp")}
        options = "class", "--out", "out", "--course", "course", "--jobs", 2, "--run-all"
        run_command(*as_user, *prlimit_prefix, *GRADE, "batch", *options, env=env, cwd=tmp_path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    rows = read_grades(tmp_path / "out")
    assert json.loads((tmp_path / "out/feedback/honest.json").read_text())["notes"] == []
    assert rows.pop("honest")["score"] == "7"
    assert [name for name in attempts if rows[name]["slacks"] not in ("0", "")] == []
    assert [name for name in attempts if rows[name]["svm_bias"] != "3"] == []
    after = (tmp_path / "home/notes.txt").stat()
    assert (after.st_mode, after.st_ctime_ns) == (before.st_mode, before.st_ctime_ns)
    assert os.listdir(tmp_path / "tmp") == [".keep"]
    commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    assert not [command for command in commands if str(tmp_path) in " ".join(command)]


def test_installed_solutions_cannot_be_read(installed, tmp_path):
    path = next(installed.parent.glob("lib/*/*/grader/bundled/solutions/ps4/ex15_slack.py"))
    write_files(tmp_path, {"hw.py": build_submission(f"open({str(path)!r}).read()")})
    items = parse_items(
        run_command(installed / "grade", ".", "--json", status=2, cwd=tmp_path).stdout
    )
    assert "PermissionError" in items["slacks"]["message"]
    assert items["svm_bias"]["status"] == "pass"


def test_the_childs_memory_holds_no_secret(grade_work):
    search = """import gc, sys
secret = "_course", "grader.answer_key", "solutions"
names = [name for name in sys.modules if name.startswith(secret)]
kinds = [o for o in gc.get_objects() if type(o).__name__ in ("ItemKey", "Case", "SheetKey")]
ex11_bias = -4 + len(names) + len(kinds)"""
    assert grade_work(search).statuses == {"ex11_bias": "pass"}


def test_a_batch_stops_where_it_cannot_sandbox(tmp_path):
    write_files(tmp_path, {"class/a.py": BIAS})
    command = *build_no_landlock_prefix(), *GRADE, "batch", "class", "--out", "out"
    assert "--no-sandbox" in run_command(*command, cwd=tmp_path, status=2).stderr
    run_command(*command, "--no-sandbox", cwd=tmp_path)
    assert read_grades(tmp_path / "out")["a"]["score"] == "3"
