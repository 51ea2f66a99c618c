"""Groups the entries of an LMS download, a zip or a directory into submissions."""

import os
import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from grader.files.archives import (
    FileEntry,
    decode_file_name,
    has_suffix,
    is_ignored_path,
    iter_directory_entries,
    list_zip_entries,
)
from grader.gradebook.records import SubmissionRecord
from grader.gradebook.roster.id_matching import match_ids
from grader.lms.adapters import directory
from grader.lms.protocol import (
    CODE_OR_ZIP_SUFFIXES,
    DownloadedSubmission,
    LmsAdapter,
    UnusedEntries,
    Upload,
)
from grader.lms.registry import ADAPTERS, LMS_ADAPTERS
from grader.model.errors import GraderError
from grader.model.grouping import group_pairs

_SYSTEM_FILE_REASON = "a hidden or system file"


@dataclass(frozen=True)
class Download:
    """The submissions in a download, and the entries that belong to none."""

    platform: str
    submissions: list[DownloadedSubmission]
    unused: UnusedEntries
    receipts: Collection[str] = ()  # among `unused`; the LMS adds them to every download


def read_download(
    source: Path,
    excluded_paths: Collection[Path] = (),
    known_ids: Collection[str] = (),
    sheet_names: Collection[str] = (),
) -> Download:
    """Read the zip or directory `source`, detect its LMS, and group its entries by owner.

    `known_ids` and `sheet_names` distinguish one student's zip from a class's.
    """
    entries = _list_entries(source, excluded_paths)
    top_names = {_get_top_name(entry.name) for entry in entries}
    system_names = {top for top in top_names if is_ignored_path(top)}
    entries = [entry for entry in entries if _get_top_name(entry.name) not in system_names]
    common_prefix = os.path.commonprefix([entry.name for entry in entries])
    wrapper = _get_top_name(common_prefix) + "/" if "/" in common_prefix else ""
    unwrapped = [replace(entry, name=entry.name.removeprefix(wrapper)) for entry in entries]
    download = _parse_lms_download(entries, known_ids) or _parse_lms_download(unwrapped, known_ids)
    if download is None and source.is_dir():
        download = _parse_directory(entries)
    elif download is None:
        download = _parse_generic_zip(
            unwrapped, wrapper[:-1] or source.stem, known_ids, sheet_names
        )
    download.unused.update(dict.fromkeys(sorted(system_names), _SYSTEM_FILE_REASON))
    if source.is_dir():
        for path in source.iterdir():
            name = decode_file_name(os.fsencode(path.name))
            if name not in top_names and path.resolve() not in excluded_paths:
                download.unused[name] = (
                    _SYSTEM_FILE_REASON if is_ignored_path(name) else "it holds no files"
                )
    if not download.submissions:
        raise GraderError(f"{source} holds no submissions.")
    for submission_id, count in Counter(
        submission.record.id for submission in download.submissions
    ).items():
        if count > 1:
            raise GraderError(
                f"{source} holds {count} different submissions with the id {submission_id}."
            )
    return download


def _get_top_name(name: str) -> str:
    """Return the first component of the path `name`."""
    return name.partition("/")[0]


def _list_entries(source: Path, excluded_paths: Collection[Path]) -> list[FileEntry]:
    """Return the entries of the directory or zip `source`. Raises `GraderError` otherwise."""
    if source.is_dir():
        return list(iter_directory_entries(source, excluded_paths))
    if not source.exists():
        raise GraderError(f"There is no file or directory named {source}.")
    if not has_suffix(source.name, ".zip"):
        raise GraderError(f"{source} is neither a directory of submissions nor a .zip of them.")
    entries = list_zip_entries(source, source.name)
    if _is_truncated_after_nested_zip(source):
        raise GraderError(f"{source.name} is not a whole zip archive: download it again.")
    return entries


def _is_truncated_after_nested_zip(path: Path) -> bool:
    """Return whether `path` was cut off after a nested zip.

    A zip is read from its end, so such a file would open as the nested one.
    """
    with zipfile.ZipFile(path) as archive:
        first_offset = min((member.header_offset for member in archive.infolist()), default=0)
    with path.open("rb") as file:
        return first_offset > 0 and file.read(4) == b"PK\x03\x04"


def _build_with_attempts(
    adapter: LmsAdapter, uploads: list[Upload], unused: UnusedEntries
) -> DownloadedSubmission:
    """Combine one owner's `uploads`, with the submission as it was at each earlier upload time."""
    times = sorted({upload.time for upload in uploads if upload.time and upload.file_name})
    earlier_attempts = [
        adapter.build_submission([upload for upload in uploads if upload.time <= time], {})
        for time in times[:-1]
    ]
    return replace(adapter.build_submission(uploads, unused), earlier_attempts=earlier_attempts)


def _group_by_owner(adapter: LmsAdapter, uploads: list[Upload], unused: UnusedEntries) -> Download:
    """Return the download with one submission for each owner of `uploads`."""
    uploads_by_owner = group_pairs((upload.owner, upload) for upload in uploads)
    submissions = [
        _build_with_attempts(adapter, owner_uploads, unused)
        for owner_uploads in uploads_by_owner.values()
    ]
    return Download(
        adapter.name,
        submissions,
        unused,
        {upload.entry.name for upload in uploads if not upload.file_name},
    )


def _parse_lms_download(entries: list[FileEntry], known_ids: Collection[str]) -> Download | None:
    """Return the download as the first LMS that recognizes most of `entries` reads it, or None."""
    top_names = {_get_top_name(entry.name) for entry in entries}
    for adapter in LMS_ADAPTERS:
        uploads = adapter.parse_uploads(entries)
        parsed_names = {upload.entry.name for upload in uploads}
        unparsed_names = [entry.name for entry in entries if entry.name not in parsed_names]
        unparsed_top_names = {
            _get_top_name(name)
            for name in unparsed_names
            if "/" in name or has_suffix(name, *CODE_OR_ZIP_SUFFIXES)
        }
        if uploads and 2 * len(unparsed_top_names) < len(top_names):
            unused = dict.fromkeys(
                unparsed_names, f"not named as {adapter.name.title()} names a submission"
            )
            return _group_by_owner(adapter, adapter.resolve_owners(uploads, known_ids), unused)
    return None


def _parse_directory(entries: list[FileEntry]) -> Download:
    unused = {
        entry.name: reason for entry in entries if (reason := directory.find_unused_reason(entry))
    }
    return _group_by_owner(ADAPTERS["plain"], ADAPTERS["plain"].parse_uploads(entries), unused)


def _parse_generic_zip(
    entries: list[FileEntry], name: str, known_ids: Collection[str], sheet_names: Collection[str]
) -> Download:
    """Read a zip from no LMS as a class's submissions, or as one submission with the id `name`.

    `name` is that of the zip's only directory, or else of the zip itself.
    """
    class_download = _parse_directory(entries)
    if name in ("", "..") or not class_download.submissions:
        return class_download
    known_ids = list(known_ids)
    known_matches = match_ids(
        [submission.record.id for submission in class_download.submissions], known_ids
    )
    if not known_matches and (
        match_ids([name], known_ids) or directory.is_single_submission(entries, sheet_names)
    ):
        return Download("plain", [DownloadedSubmission(SubmissionRecord(name), entries)], {})
    return class_download
