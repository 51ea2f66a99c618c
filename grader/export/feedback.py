"""Zips the feedback pages under the names by which their LMS imports them."""

import io
import zipfile
from hashlib import sha256
from pathlib import Path, PurePosixPath

from grader.export.changes import ExportSelection
from grader.export.messages import format_section, format_sections
from grader.export.model_answers import ModelAnswers, describe_unknown_deadlines
from grader.export.page_formats import convert_page, select_entry_name
from grader.files.atomic import write_atomically
from grader.files.safe_names import make_file_stems, sanitize_name
from grader.gradebook import publishing
from grader.gradebook.final_grades import compute_final_grade, describe_incomplete_grade
from grader.gradebook.overview import ClassOverview
from grader.gradebook.records import ExportedGrade
from grader.gradebook.storage.store import Store
from grader.lms.registry import ADAPTERS
from grader.render.phrases import format_count

_UNSUPPORTED_TYPE = (
    "Their page would get an upload's file type that cannot hold it; attach it by hand"
)


def write_feedback_zip(
    store: Store,
    overview: ClassOverview,
    output_path: Path,
    selection: ExportSelection,
    model_answers: ModelAnswers | None = None,
) -> list[str]:
    """Write the feedback pages to the zip `output_path`, and return a summary's lines."""
    directory = publishing.get_feedback_directory(store)
    stems = publishing.compute_page_stems(overview.submissions.values())
    pages: list[tuple[str, bytes]] = []
    manual_uploads = []
    for number, record in overview.submissions.items():
        if not selection.includes_submission(record.id):
            continue
        page_paths = [directory / f"{stems[student.id]}.html" for student in record.students]
        page = page_paths[0].read_bytes()
        exported = ExportedGrade(
            overview.grades[number].score, overview.setup.max_score, sha256(page).hexdigest()[:16]
        )
        if not selection.select_grade(str(number), record.owner.label, exported):
            continue
        if model_answers:
            page = _render_with_model_answers(store, overview, number, model_answers)
        if record.platform == "plain":
            pages += [(path.name, page) for path in page_paths]
            continue
        adapter = ADAPTERS[record.platform]
        problem = adapter.find_feedback_problem(record)
        entry_name = select_entry_name(adapter.list_feedback_names(record))
        if problem or not entry_name:
            path = page_paths[0]
            if model_answers or store.get_read_only_source():  # no lasting file has this page
                path = output_path.with_name(f"{output_path.stem}-{path.name}")
                write_atomically(path, page)
            manual_uploads.append((problem or _UNSUPPORTED_TYPE, f"{record.owner.label}: {path}"))
        else:  # the LMS gives a team's page to each member
            pages.append((entry_name, convert_page(page, entry_name)))
    entry_names = _sanitize_entry_names([name for name, _ in pages])
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, page in pages:
            archive.writestr(entry_names[name], page)
    write_atomically(output_path, data.getvalue())
    incomplete = [
        f"{overview.submissions[number].owner.label}, {reason}"
        for number, grade in overview.grades.items()
        if selection.includes_submission(overview.submissions[number].id)
        and (reason := describe_incomplete_grade(grade, overview.setup.items))
    ]
    return [
        f"Wrote {output_path}: {format_count(len(pages), 'page')}.",
        *selection.describe_changes(),
        *format_section("Not fully graded", incomplete),
        *format_sections(manual_uploads),
        *(describe_unknown_deadlines(overview) if model_answers else []),
    ]


def _render_with_model_answers(
    store: Store, overview: ClassOverview, submission_number: int, model_answers: ModelAnswers
) -> bytes:
    setup, record = overview.setup, overview.submissions[submission_number]
    stored = store.load_report(submission_number)
    report, _ = compute_final_grade(store, setup, submission_number, record)
    return publishing.render_feedback_page(
        setup.apply_variant(stored), record, report, model_answers.collect_answers(stored)
    )


def _sanitize_entry_names(names: list[str]) -> dict[str, str]:
    """Map each of `names` to a safe zip entry name.

    An LMS recognizes a directory by its ending, so only a file's name ever gets a digest appended.
    """
    suffixes = {name: PurePosixPath(name).suffix for name in names}
    stems = make_file_stems(name.removesuffix(suffixes[name]) for name in names)
    return {
        name: f"{sanitize_name(name.removesuffix('/feedback.html'))}/feedback.html"
        if name.endswith("/feedback.html")
        else f"{stems[name.removesuffix(suffixes[name])]}{suffixes[name]}"
        for name in names
    }
