"""Reads and validates a course's `grader.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from grader.model.errors import CourseError
from grader.model.limits import Limits, Seconds

FILE_NAME = "grader.toml"


class ItemSettings(Struct, frozen=True, forbid_unknown_fields=True):
    points: Annotated[float, Meta(ge=0)] | None = None
    seconds: Seconds | None = None
    held_back: bool | None = None
    extra_credit: bool = False


class SheetSettings(Struct, frozen=True, forbid_unknown_fields=True):
    title: str = ""
    only: list[str | int] = []
    skip: list[str | int] = []
    items: dict[str, ItemSettings] = {}
    limits: dict[str, Any] = {}
    carry_under_tests: bool | None = None


class TotalSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How `grade total` combines sheets. Without `weights`, their points are summed."""

    weights: dict[str, Annotated[float, Meta(ge=0, le=1e9)]] = {}
    drop_lowest: Annotated[int, Meta(ge=0)] = 0
    never_drop: list[str] = []


class Settings:
    def __init__(self, root: Path) -> None:
        path = root / FILE_NAME
        try:
            self._text = path.read_text("utf-8-sig", "replace") if path.exists() else ""
            table = tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            raise CourseError(f"{FILE_NAME} is not valid TOML: {error}.") from error
        top = self._convert(table, _TopLevelSettings, "")
        self.title = top.title
        self.packages = top.packages
        self.total = self._convert(top.total, TotalSettings, "total")
        self._limits, self._carries_under_tests = top.limits, top.carry_under_tests
        self.sheets = {n: self._convert(t, SheetSettings, n) for n, t in top.sheets.items()}
        self.items = {n: self._convert(t, ItemSettings, n) for n, t in top.items.items()}

    def get_sheet_settings(self, name: str) -> SheetSettings:
        return self.sheets.get(name, SheetSettings())

    def get_limits(self, sheet: str, defaults: dict[str, Any] | None = None) -> Limits:
        stated = self._limits | self.get_sheet_settings(sheet).limits
        return self._convert((defaults or {}) | stated, Limits, "")

    def carries_under_tests(self, sheet: str) -> bool:
        stated = self.get_sheet_settings(sheet).carry_under_tests
        return self._carries_under_tests if stated is None else stated

    def create_error(self, word: str, message: str, section: str = "") -> CourseError:
        """Return an error with `message`, at the first line of `section` that holds `word`."""
        start = max(self._text.find(f".{section}]"), 0) if section else 0
        match = re.compile(rf"^[^#\n]*\b{re.escape(word)}\b", re.M).search(self._text, start)
        line = self._text.count("\n", 0, match.end() if match else start) + 1
        return CourseError(f"{FILE_NAME}, line {line}: {message}")

    def _convert[S: Struct](self, table: Any, record: type[S], section: str) -> S:
        try:
            return msgspec.convert(table, record)
        except msgspec.ValidationError as error:
            word = re.findall(r"\w+", re.findall(r"`([^`]*)`", str(error))[-1] + " ")
            known = ", ".join(record.__struct_fields__)
            message = f"{error}. The settings here are: {known}."
            raise self.create_error(word[-1] if word else section, message, section) from error


class _TopLevelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    title: str = ""
    packages: list[Annotated[str, Meta(pattern=r"^[A-Za-z][\w-]*$")]] = []
    limits: dict[str, Any] = {}
    carry_under_tests: bool = False
    total: dict[str, Any] = {}
    sheets: dict[str, Any] = {}
    items: dict[str, Any] = {}
