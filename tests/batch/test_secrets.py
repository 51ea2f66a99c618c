"""The seed stays out of the feedback, and the solutions off an unencrypted network."""

import base64
import re
import socket
from unittest import mock

import pytest

from grader.batch.scheduler import require_private_scheduler
from grader.model.errors import GraderError

from support.commands import read_grades, run_command, run_grade, run_refused
from support.results import Results, build_script
from support.samples import SIGNED_DISTANCE, write_files


def test_no_feedback_file_or_case_download_holds_the_seed(course, tmp_path):
    results = Results(tmp_path, course)
    results.run_batch({"class/a.py": SIGNED_DISTANCE, "class/b.ipynb": "{"}, seed=None)
    seed = (results.out / "seed.txt").read_bytes().strip()
    contents = [path.read_bytes() for path in (results.out / "feedback").iterdir()]
    embedded = [
        base64.b64decode(data) for data in re.findall(rb'base64,([^"]+)', b"".join(contents))
    ]
    assert len(contents) == 4 and any(b"The arguments of a case" in data for data in embedded)
    assert not any(seed in data or b"grader.arguments" in data for data in contents + embedded)


@pytest.fixture
def no_network(monkeypatch):
    def fail(*arguments, **options):
        pytest.fail("a name was looked up, or a connection was made")

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, fail)
    monkeypatch.setattr(socket.socket, "connect", fail)
    monkeypatch.setattr("grader.batch.cluster.grade_on_cluster", fail)


@pytest.mark.parametrize(
    "address",
    [
        "tcp://scheduler.invalid:8786",
        "scheduler.invalid:8786",
        "ws://192.0.2.1:8786",
        "tcp://[2001:db8::1]:8786",
        "tcp://localhost.invalid:8786",
        "tcp://scheduler.invalid@localhost:8786",
    ],
)
def test_a_remote_scheduler_without_tls_is_refused_first(results, no_network, address):
    with pytest.raises(GraderError, match="--allow-insecure-scheduler"):
        results.run_batch({"class/a.py": build_script(7)}, scheduler=address)
    assert not results.out.exists()


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:1", "tls://a.invalid:8786"]
)
def test_loopback_and_tls_addresses_are_accepted(no_network, address):
    assert require_private_scheduler(address) is None


def start_cluster(**options):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
    )


def test_a_local_scheduler_that_listens_on_the_network_needs_the_flag(sums_course, tmp_path):
    from distributed import Client

    from grader.batch.command import BatchOptions, run_batch

    source, out = write_files(tmp_path / "class", {"a.py": build_script(7)}), tmp_path / "out"
    identity = {"address": "tcp://192.0.2.1:8786"}  # only ever reported, never connected to
    with start_cluster() as cluster, mock.patch.object(Client, "scheduler_info") as info:
        info.return_value = identity
        options = {"scheduler": cluster.scheduler_address}
        with pytest.raises(GraderError, match="192.0.2.1:8786 has no TLS"):
            run_batch(sums_course, BatchOptions(source, out, **options))
        run_batch(sums_course, BatchOptions(source, out, allow_insecure_scheduler=True, **options))
    assert read_grades(out)["a"]["score"] == "7"


def test_a_cluster_with_tls(sums_course, tmp_path):
    from distributed import Security

    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    request = "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"
    run_command(*request, "-keyout", key, "-out", certificate)
    files = {
        f"tls_{role}_{kind}": path
        for role in ("client", "scheduler", "worker")
        for kind, path in (("key", key), ("cert", certificate))
    }
    security = Security(tls_ca_file=certificate, require_encryption=True, **files)
    settings = {"CA_FILE": certificate, "CLIENT__CERT": certificate, "CLIENT__KEY": key}
    environment = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": path for name, path in settings.items()}
    source, out = write_files(tmp_path / "class", {"a.py": build_script(7)}), tmp_path / "out"
    with start_cluster(security=security, protocol="tls") as cluster:
        command = "batch", source, "--out", out, "--course", sums_course.root
        command += "--scheduler", cluster.scheduler_address
        assert "needs certificates" in run_refused(*command)
        run_grade(*command, env=environment)
    assert read_grades(out)["a"]["score"] == "7"
