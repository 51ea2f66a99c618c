"""Formats the lists of students that an export prints."""

from collections.abc import Iterable

from grader.model.grouping import group_pairs


def format_section(title: str, entries: list[str]) -> list[str]:
    """Return a heading with `title` and a count, and a line for each of `entries`; [] if none."""
    return [f"{title} ({len(entries)}):", *(f"  {entry}" for entry in entries)] if entries else []


def format_sections(entries: Iterable[tuple[str, str]]) -> list[str]:
    """Return a section for each title in `entries`, as (title, text). An empty title is skipped."""
    by_title = group_pairs((title, text) for title, text in entries if title)
    return [line for title, texts in by_title.items() for line in format_section(title, texts)]
