"""Read-only results can be exported and reviewed, and stay as they are."""

import os
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from support.commands import GRADE, run_command, start_process
from support.results import build_script
from support.stores import restore_store


@pytest.fixture
def grade_command():
    """`grade` in a process to which file permissions apply, as they do not to root."""
    if os.geteuid():
        return GRADE
    if not shutil.which("setpriv"):
        pytest.skip("needs setpriv, to drop root's capability")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", *GRADE]


def remove_write_permissions(directory):
    for path in [directory, *directory.rglob("*")]:
        path.chmod(path.stat().st_mode & ~0o222)


def read_contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_read_only_results_of_an_earlier_format_are_exported(tmp_path, grade_command):
    directory = restore_store("format-2", tmp_path / "out/results.sqlite").parent
    remove_write_permissions(directory)
    before, path = read_contents(directory), tmp_path / "feedback.zip"
    process = run_command(*grade_command, "export", directory, "--to", "feedback", "--out", path)
    assert "is read-only" in process.stdout
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist()
    assert read_contents(directory) == before


def test_a_review_of_read_only_results_refuses_changes(results, grade_command, page):
    results.run_batch({"ann.py": build_script(3)})
    remove_write_permissions(results.out)
    before = read_contents(results.out)
    command = *grade_command, "review", results.out, "--no-browser"
    with start_process(*command, env=os.environ | {"TMPDIR": str(results.directory)}) as process:
        page.goto(re.search(r"http\S+", process.stdout.readline())[0] + "student/1#form-four")
        assert "read-only" in process.stdout.readline()
        page.locator("#form-four [name=score]").fill("4")
        page.locator("#form-four [name=comment]").fill("Right after all.")
        page.locator("#form-four").get_by_role("button", name="Save").click()
        expect(page.locator("#save-errors")).to_contain_text("is read-only")
        expect(page.locator("#total")).to_contain_text("Total: 3 of 10")
    assert read_contents(results.out) == before
