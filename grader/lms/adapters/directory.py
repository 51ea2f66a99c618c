"""The adapter for no LMS: a file, directory or zip for each student or team, named by its id."""

import re
from collections.abc import Collection, Sequence

from grader.analysis.codebase import list_imported_packages
from grader.files.archives import CODE_SUFFIXES, FileEntry, has_suffix
from grader.files.safe_names import make_file_stems
from grader.gradebook.records import Student, SubmissionRecord
from grader.gradebook.roster.id_matching import match_ids
from grader.lms.owners import (
    Ownership,
    add_group_hints,
    index_groups,
    match_by_group,
    match_by_id,
)
from grader.lms.protocol import (
    CODE_OR_ZIP_SUFFIXES,
    DownloadedSubmission,
    LmsAdapter,
    UnusedEntries,
    Upload,
)
from grader.submission.written.attachments import DOCUMENT_SUFFIXES, PICTURE_SUFFIXES

_SUFFIXES = (
    *CODE_OR_ZIP_SUFFIXES,
    *DOCUMENT_SUFFIXES,
    *PICTURE_SUFFIXES,
    ".html",
    ".rar",
    ".7z",
    ".gz",
    ".tar",
    ".tgz",
)
_SUFFIXES_OF_RENAMED_CODE = ".ipynb.json", ".ipynb.txt", ".py.txt"
_EXTENSION = re.compile(r"(\.(ipynb|py|tar))?\.[^.]*$", re.I)
_GENERIC_FILE_STEM = re.compile(
    r"(hw|homework|ps|pset|sheet|assignment|exercises?|solutions?|submission|answers|notebook|"
    r"untitled|main|helpers?|utils?)[ _-]?\d{0,2}",
    re.I,
)
MAX_CODE_FILES_PER_STUDENT = 12
MAX_OTHER_FILES_PER_STUDENT = 4  # documents, pictures and data directories


def find_unused_reason(entry: FileEntry) -> str:
    """Return why `entry` is not part of a submission, or "" if it is."""
    top_name, slash, _ = entry.name.partition("/")
    if top_name in ("", ".."):
        return "it points outside the archive"
    if not slash and entry.is_link:
        return "a link, which is not followed"
    is_directory, has_no_stem = bool(slash), not _EXTENSION.sub("", top_name)
    is_named_file = has_suffix(top_name, *_SUFFIXES, *_SUFFIXES_OF_RENAMED_CODE) and not has_no_stem
    return "" if is_directory or is_named_file else "not a submission"


def _parse_uploads(entries: list[FileEntry]) -> list[Upload]:
    uploads = []
    for entry in entries:
        if not find_unused_reason(entry):
            top_name, slash, _ = entry.name.partition("/")
            uploads.append(
                Upload(entry, top_name if slash else _EXTENSION.sub("", top_name), entry.name)
            )
    return sorted(uploads, key=lambda upload: upload.owner)


def is_single_submission(entries: list[FileEntry], sheet_names: Collection[str]) -> bool:
    """Return whether `entries` are the files of one submission, and not one file per student.

    In one submission, each code file has a generic name or a sheet's, or imports or is imported by
    another.
    """
    uploads = _parse_uploads(entries)
    code_uploads = [
        upload for upload in uploads if has_suffix(upload.file_name, *CODE_OR_ZIP_SUFFIXES)
    ]
    code_owners = {upload.owner for upload in code_uploads}
    other_owners = {upload.owner for upload in uploads} - code_owners
    if (
        not code_uploads
        or len(code_uploads) > MAX_CODE_FILES_PER_STUDENT
        or len(other_owners) > MAX_OTHER_FILES_PER_STUDENT
    ):
        return False
    explained = set()
    for upload in code_uploads:
        if not has_suffix(upload.file_name, *CODE_SUFFIXES):
            continue
        if upload.owner in sheet_names or _GENERIC_FILE_STEM.fullmatch(upload.owner):
            explained.add(upload.owner)
        if upload.entry.size < 2**24:
            imported = list_imported_packages(upload.file_name, upload.entry.read())
            if siblings := (code_owners & imported) - {upload.owner}:
                explained |= {upload.owner, *siblings}
    # hw1.py, hw2.py and hw3.py are more likely numbered students.
    is_numbered = len({owner.rstrip("0123456789") for owner in code_owners}) < len(code_owners)
    return explained == code_owners and not is_numbered


class DirectoryAdapter(LmsAdapter):
    name = "plain"
    takes_gradebook_times = True

    def parse_uploads(self, entries: list[FileEntry]) -> list[Upload]:
        return _parse_uploads(entries)

    def build_submission(
        self, uploads: list[Upload], unused: UnusedEntries
    ) -> DownloadedSubmission:
        return DownloadedSubmission(
            SubmissionRecord(uploads[0].owner), [upload.entry for upload in uploads]
        )

    def match_roster(
        self, records: Sequence[SubmissionRecord], students: Sequence[Student]
    ) -> Ownership:
        """Match `records` to `students` by id, or to a team by its group's name.

        A name that could be either is recorded as ambiguous.
        """
        owners = match_by_id(records, students)
        groups = index_groups(students)
        by_stem = {stem: name for name, stem in make_file_stems(groups).items()}  # as in a release
        names = [by_stem.get(record.id, record.id) for record in records]
        team_owners = match_by_group(match_ids(names, list(groups)), records, groups)
        for index, submission_id in list(owners.submission_ids.items()):
            if submission_id in team_owners.team_names and groups[
                team_owners.team_names[submission_id]
            ] != [index]:
                group = team_owners.team_names[submission_id]
                owners.flag_ambiguous(
                    index,
                    f"the submission {submission_id} could be theirs, or that of the group {group}",
                )
        owners.merge(team_owners)
        add_group_hints(owners, students, "if it is the team's, name it after the group")
        return owners
