"""Reads and writes CSV files in the encodings and dialects that spreadsheets use."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from grader.model.errors import GraderError

MAX_FILE_BYTES = 50 * 2**20
_UTF_16_BOMS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
Row = list[str]


def normalize_header(text: str) -> str:
    """Return a header or name without case, accents, spaces or punctuation."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if c.isalnum())


def get_cell(row: Row, column: int | None) -> str:
    """Return the stripped text of `column` in `row`, or "" if there is no such cell."""
    return row[column].strip() if column is not None and column < len(row) else ""


@dataclass(frozen=True)
class CsvTable:
    """A CSV file's rows, with the dialect that is needed to write it back."""

    rows: list[Row]  # including any title rows above the header
    header_index: int
    delimiter: str
    has_byte_order_mark: bool
    newline: str

    @property
    def header(self) -> Row:
        return self.rows[self.header_index]

    @property
    def body(self) -> list[Row]:
        """The rows below the header, except empty ones and repeats of the header."""
        below = self.rows[self.header_index + 1 :]
        return [row for row in below if "".join(row).strip() and row != self.header]

    def find_columns(self, pattern: str) -> list[int]:
        """Return the indices of the columns whose normalized title fully matches `pattern`."""
        return [
            index
            for index, title in enumerate(self.header)
            if re.fullmatch(pattern, normalize_header(title))
        ]

    def find_column(self, pattern: str) -> int | None:
        return next(iter(self.find_columns(pattern)), None)

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows(self.rows)
        return text.getvalue().encode("utf-8-sig" if self.has_byte_order_mark else "utf-8")


def _decode_csv(data: bytes, path: Path) -> str:
    """Decode `data` as UTF-16, UTF-8 or cp1252.

    UTF-8 precedes cp1252, which accepts almost anything.
    """
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf")):  # .xlsx and .xls
        for encoding in ["utf-16"] if data.startswith(_UTF_16_BOMS) else ["utf-8-sig", "cp1252"]:
            with suppress(UnicodeDecodeError):
                return data.decode(encoding)
    raise GraderError(f"{path} is not a CSV file: save it as CSV UTF-8.")


def read_table(
    path: Path, find_header: Callable[[list[Row]], int | None], expected_format: str
) -> CsvTable:
    """Read the CSV file at `path`, with the delimiter that gives the widest header.

    `find_header` returns the header's row index, or None. `expected_format` describes the file in
    error messages.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise GraderError(f"{path} is over 50 MiB, which is too large for {expected_format}.")
    data = path.read_bytes()
    text = _decode_csv(data, path)
    csv.field_size_limit(MAX_FILE_BYTES)  # Moodle puts a pasted image into a cell
    tables = []
    for delimiter in ",;\t|":
        # Spaces are kept, as Canvas's own are, unless they would hide an opening quote.
        is_spaced = f'{delimiter} "' in text
        lines = io.StringIO(text, newline="")
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced))
        except csv.Error:
            continue
        header_index = find_header(rows)
        if header_index is not None:
            newline = "\r\n" if "\r\n" in text else "\n"
            tables.append(
                CsvTable(
                    rows,
                    header_index,
                    delimiter,
                    data.startswith((codecs.BOM_UTF8, *_UTF_16_BOMS)),
                    newline,
                )
            )
    if not tables:
        raise GraderError(f"{path} does not look like {expected_format}.")
    return max(tables, key=lambda table: len(table.header))


def make_header_finder(*patterns: str) -> Callable[[list[Row]], int | None]:
    """Return a function that finds the first row with a title for each of `patterns`."""

    def find_header(rows: list[Row]) -> int | None:
        for index, row in enumerate(rows[:50]):
            titles = [normalize_header(title) for title in row]
            if all(any(re.fullmatch(pattern, title) for title in titles) for pattern in patterns):
                return index
        return None

    return find_header


def escape_formula(value: str) -> str:
    """Prefix `value` with an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{value}" if re.match(r"\s*[=+\-@]|[\t\r]", value) else value


def encode_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    # Excel needs a byte-order mark to show accents. ASCII omits it, since it confuses other
    # readers.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")
