"""An LMS needs only an adapter and an entry in the registry."""

from unittest import mock

import pytest

from grader.export.command import ExportOptions, run_export
from grader.files.csv_tables import make_header_finder, read_table
from grader.gradebook.records import Student, SubmissionRecord
from grader.lms import download, registry
from grader.lms.protocol import (
    DownloadedSubmission,
    GradebookAdapter,
    GradebookRow,
    Upload,
    build_entries,
    build_gradebook_file,
)

from support.results import build_script


class ExampleAdapter(GradebookAdapter):
    name = "example"

    def parse_uploads(self, entries):
        return [Upload(entry, *entry.name.split("~")) for entry in entries if "~" in entry.name]

    def build_submission(self, uploads, unused):
        owner = uploads[0].owner
        entries = build_entries(((upload.file_name, upload) for upload in uploads), unused)
        return DownloadedSubmission(
            SubmissionRecord(owner, platform=self.name, return_as=f"{owner}~page.html"), entries
        )

    def read_gradebook(self, path, column_title):
        table = read_table(path, make_header_finder("user"), "a gradebook")
        lines = [GradebookRow(row, Student(row[0], ids={"user": row[0]})) for row in table.body]
        return build_gradebook_file(table, 1, "14", lines)


@pytest.fixture
def registered():
    adapter = ExampleAdapter()
    with (
        mock.patch.object(download, "LMS_ADAPTERS", (*registry.LMS_ADAPTERS, adapter)),
        mock.patch.dict(registry.ADAPTERS, example=adapter),
        mock.patch.dict(registry.GRADEBOOK_ADAPTERS, example=adapter),
    ):
        yield


def test_a_new_adapter_reads_a_download_and_fills_in_its_gradebook(registered, results, tmp_path):
    results.run_batch({"ann~hw.py": build_script(7), "bob~hw.py": build_script(3)})
    assert results.read_column() == {"ann": "7", "bob": "3"}
    gradebook, output = tmp_path / "gradebook.csv", tmp_path / "filled.csv"
    gradebook.write_text("user,points\nbob,\nann,\n")
    run_export(results.out, ExportOptions("example", output, gradebook, automatic_only=True))
    assert output.read_text().split() == ["user,points", "bob,6.00", "ann,14.00"]
