"""Student code runs in the sandbox with conda-forge's OpenBLAS and LLVM's OpenMP runtime.

It needs micromamba and downloads packages: `uv run pytest tests/manual/across_conda.py`.
"""

import os
import shutil
import sys

import pytest

from support.commands import parse_items, run_command, run_grade

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("micromamba"), reason="needs Linux and micromamba"
)

PACKAGES = (
    "python=3.13",
    "numpy",
    "scikit-learn",
    "libblas=*=*openblas",
    "libopenblas=*=*openmp*",
    "llvm-openmp",
    "_openmp_mutex=*=*llvm",
)
# Each submission computes -4, the right `ex11_bias`.
MATRIX_PRODUCT = """import numpy as np
ex11_bias = (np.ones((300, 3)) @ np.ones((3, 400))).mean() - 7
"""
K_MEANS = """import numpy as np
from sklearn.cluster import KMeans
points = np.repeat([[-4.0, 0], [9, 9]], 600, axis=0)
ex11_bias = KMeans(2, random_state=0).fit(points).cluster_centers_.min()
"""
TWO_THREADS = """import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
with threadpool_limits(2):
    threads = {pool["prefix"]: pool["num_threads"] for pool in threadpool_info()}
    ex11_bias = (np.ones((300, 300)) @ np.ones((300, 400))).mean() - 302 - threads["libomp"]
"""
DENIED_DIRECTORIES = """import os
import numpy as np
def is_denied(directory):
    try:
        os.listdir(directory)
    except PermissionError:
        return True
    return False
product = np.ones((300, 3)) @ np.ones((3, 400))
ex11_bias = product.mean() - 5 - is_denied("/dev/shm") - is_denied("/tmp")
"""


@pytest.fixture(scope="module")
def conda_python(tmp_path_factory):
    directory = tmp_path_factory.mktemp("conda")
    prefix, handout = directory / "environment", directory / "handout"
    options = "--yes", "--quiet", "--no-pyc", "--override-channels", "--channel", "conda-forge"
    run_command("micromamba", "create", "--prefix", prefix, *options, *PACKAGES)
    run_grade("release", "--out", handout)
    python = prefix / "bin/python"
    run_command(
        os.environ.get("UV", "uv"), "pip", "install", "--python", python, *handout.glob("*.whl")
    )
    return python


@pytest.mark.parametrize(
    "source",
    [MATRIX_PRODUCT, K_MEANS, TWO_THREADS, DENIED_DIRECTORIES],
    ids=["matrix_product", "k_means", "two_threads", "denied_directories"],
)
def test_openmp_runs_in_the_sandbox(conda_python, tmp_path, source):
    (tmp_path / "work.py").write_text(source)
    options = "--sheet", "ps4", "--only", "ex11_bias", "--json"
    process = run_command(
        conda_python, "-m", "grader", "work.py", *options, cwd=tmp_path, status=None
    )
    assert parse_items(process.stdout)["ex11_bias"]["status"] == "pass", process.stdout
