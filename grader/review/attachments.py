"""Serves attachments as re-encoded images, sandboxed SVG or downloads, never as active content."""

import io
import threading
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import pypdfium2
from flask import Blueprint, Response, abort, url_for
from PIL import Image, ImageOps

from grader.model.submission import Attachment, WrittenAnswer
from grader.parsing.text import decode_text
from grader.render.phrases import escape_unprintable
from grader.review.context import open_session_store

blueprint = Blueprint("attachments", __name__)
MAX_SIDE_PIXELS = 2400
MAX_PAGES = 2000
MAX_SOURCE_BYTES = 2**20
_SOURCE_SUFFIXES = "tex", "typ"
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


@cache
def _load_image_formats() -> tuple[str, ...]:
    """Register the HEIF decoder, and return the formats that Pillow may open."""
    from pillow_heif import register_heif_opener  # slow to import, and few classes have photos

    register_heif_opener()
    return *_FORMATS, "HEIF"


@lru_cache(maxsize=16)
def count_pages(attachment: Attachment) -> int:
    """Return the number of pages, or 0 if any cannot be shown. The file is then a download."""
    try:
        if attachment.name.endswith(".pdf"):
            with _pdfium_lock, pypdfium2.PdfDocument(attachment.data) as document:
                count = len(document) if len(document) <= MAX_PAGES else 0
                for index in range(count):
                    document.get_page_size(index)
            return count
        with Image.open(io.BytesIO(attachment.data), formats=_load_image_formats()) as image:
            # A phone's JPEG may have a second frame, which is a depth or gain map.
            count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
            if count > MAX_PAGES:
                return 0
            image.draft(None, (1, 1))  # a JPEG is checked at an eighth of its size
            for index in range(count):
                image.seek(index)
                image.load()
        return count
    except Exception:  # a damaged file fails in whichever way its decoder chooses
        return 0


def render_page(data: bytes, is_pdf: bool, index: int) -> bytes:
    """Return page `index` of the PDF or image `data` as a JPEG."""
    if is_pdf:
        with _pdfium_lock, pypdfium2.PdfDocument(data) as document:
            page = document[index]
            image = (
                page.render(scale=MAX_SIDE_PIXELS / max(page.get_size())).to_pil().convert("RGB")
            )
    else:
        photo: Image.Image = Image.open(io.BytesIO(data), formats=_load_image_formats())
        photo.seek(index)
        if photo.mode.startswith("I;16"):  # a plain conversion clips a 16-bit scan to white
            photo = photo.convert("I").point(lambda value: value / 256).convert("L")
        photo.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
        photo = ImageOps.exif_transpose(photo).convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo).convert("RGB")
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()


@dataclass
class AttachmentUrls:
    """The URLs at which an answer's attachments are served."""

    figures: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    downloads: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # the text of typesetting source files


def build_attachment_urls(written_answer: WrittenAnswer) -> AttachmentUrls:
    urls = AttachmentUrls()
    for attachment in written_answer.attachments:
        suffix = attachment.name.partition(".")[2]
        url_values: dict[str, Any] = {"digest": attachment.digest, "suffix": suffix}
        if suffix in _SOURCE_SUFFIXES and len(attachment.data) <= MAX_SOURCE_BYTES:
            urls.sources.append(escape_unprintable(decode_text(attachment.data)))
            continue
        page_count = 1 if suffix == "svg" else count_pages(attachment)
        image_urls = urls.figures if attachment.is_figure else urls.pages
        image_urls += [
            url_for("attachments.serve_image", index=index, **url_values)
            for index in range(page_count)
        ]
        if not page_count:
            urls.downloads.append(url_for("attachments.download_attachment", **url_values))
    return urls


def _load_blob_or_404(digest: str) -> bytes:
    with open_session_store() as store:
        return store.load_blob_by_digest(digest) or abort(404)


@blueprint.get("/picture/<digest>/<suffix>/<int:index>")
def serve_image(digest: str, suffix: str, index: int) -> Response:
    headers = {"Cache-Control": "private, max-age=86400"}
    if suffix == "svg":  # inert in an <img>, and sandboxed if it is opened by itself
        headers["Content-Security-Policy"] = (
            "sandbox; default-src 'none'; style-src 'unsafe-inline'"
        )
        return Response(_load_blob_or_404(digest), mimetype="image/svg+xml", headers=headers)
    data = _load_blob_or_404(digest)
    try:
        return Response(
            render_page(data, suffix == "pdf", index), mimetype="image/jpeg", headers=headers
        )
    except Exception:  # a damaged file fails in whichever way its decoder chooses
        abort(422)


@blueprint.get("/download/<digest>/<suffix>")
def download_attachment(digest: str, suffix: str) -> Response:
    response = Response(_load_blob_or_404(digest), mimetype="application/octet-stream")
    response.headers.set("Content-Disposition", "attachment", filename=f"answer.{suffix}")
    return response
