"""Finds the documents and images that accompany written answers."""

import binascii
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from grader.analysis.codebase import Codebase
from grader.files.archives import has_suffix
from grader.model.submission import Attachment
from grader.parsing.text import IMAGE_SUFFIXES, join_lines

DOCUMENT_SUFFIXES = (
    ".pdf",
    ".docx",
    ".doc",
    ".odt",
    ".tex",
    ".rtf",
    ".pages",
    ".pptx",
    ".typ",
    ".lyx",
)
PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".gif", ".webp", ".avif"),
    *(".heic", ".heif", ".bmp", ".tif", ".tiff", ".svg"),
)


def iter_attachments(
    codebase: Codebase, course_files: Collection[bytes]
) -> Iterator[tuple[Attachment, bool]]:
    """Yield each document or image not in `course_files`, and whether the code saves it itself."""
    for path in sorted(codebase.files, key=_compute_natural_sort_key):
        file = codebase.files[path]
        if (
            has_suffix(path, *DOCUMENT_SUFFIXES, *PICTURE_SUFFIXES)
            and file.data not in course_files
        ):
            sources = (
                text
                for document in codebase.documents.values()
                for text in document.sources.values()
            )
            savefig_call = re.compile(rf"savefig\(.*{re.escape(posixpath.basename(path))}")
            yield Attachment(path, file.data), any(map(savefig_call.search, sources))


def _compute_natural_sort_key(path: str) -> list[str | int]:
    """Return a sort key that puts proof.jpg before proof_2.jpg, and that before proof_10.jpg."""
    parts = re.split(r"([0-9]{1,20})", posixpath.splitext(path)[0].casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def decode_figures(bundles: Iterable[dict[str, Any]]) -> Iterator[Attachment]:
    """Yield an attachment for each of the MIME `bundles` that holds a decodable image."""
    for number, bundle in enumerate(bundles, 1):
        mime_type = next((candidate for candidate in IMAGE_SUFFIXES if candidate in bundle), None)
        if mime_type is None:
            continue
        content = join_lines(bundle[mime_type]).encode()
        is_svg = content.lstrip().startswith(b"<")
        with suppress(binascii.Error):
            data = content if is_svg else binascii.a2b_base64(content)
            yield Attachment(f"figure-{number}{IMAGE_SUFFIXES[mime_type]}", data, is_figure=True)
