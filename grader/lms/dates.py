"""Parses dates and times into the course's local time. An ambiguous one is refused."""

import re
import unicodedata
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from grader.model.errors import GraderError

# A field that the text omits is taken from the default, and so differs between these two.
_DEFAULTS = datetime(2001, 1, 1, 0, 0, 0), datetime(2002, 3, 3, 23, 59, 59)
_IANA_NAME = re.compile(r"[\[(]?\b([A-Z][a-z]+(?:/[A-Z][\w+-]+)+)[\])]?")
# dateutil reads GMT+2 as POSIX does, two hours behind UTC. People mean two hours ahead.
_OFFSET_PREFIX = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)", re.I)
_FORMAT_ADVICE = "write it as 2026-10-14 23:59"
_ZONE_ADVICE = "give the course's zone with --time-zone, such as Europe/Berlin"


class DateError(GraderError):
    """A date cannot be parsed. `problem` is the message without its advice."""

    def __init__(self, label: str, text: str, cause: str, advice: str = _FORMAT_ADVICE) -> None:
        self.problem = f"{label}, {text}, {cause}"
        super().__init__(f"{self.problem}: {advice}.")


def load_time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise GraderError(
            f"{name} is not a time zone: use an IANA name, such as Europe/Berlin."
        ) from None


def parse_deadline(text: str, label: str, course_zone: ZoneInfo | None = None) -> str:
    """Return the last second of the day or minute that `text` names, in ISO format."""
    return _parse_datetime(text, label, course_zone, is_deadline=True)


def parse_submission_time(text: str, label: str, course_zone: ZoneInfo | None = None) -> str:
    """Return the first second of the minute that `text` names, in ISO format."""
    return _parse_datetime(text, label, course_zone, is_deadline=False)


def _parse_datetime(text: str, label: str, course_zone: ZoneInfo | None, is_deadline: bool) -> str:
    """Return `text` as a local time in ISO format. `label` names it in a `DateError`."""
    from dateutil import parser

    normalized = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    iana_name = _IANA_NAME.search(normalized)
    normalized = _OFFSET_PREFIX.sub("", _IANA_NAME.sub("", normalized)).strip()
    abbreviations = []

    def resolve_zone(name: str | None, offset_seconds: int | None) -> tzinfo | None:
        if offset_seconds is not None:
            return timezone(timedelta(seconds=offset_seconds))
        if name:
            abbreviations.append(name)
        return None

    is_iso = bool(re.match(r"\d{4}", normalized))
    try:
        earliest, latest = (
            parser.parse(normalized, default=default, tzinfos=resolve_zone) for default in _DEFAULTS
        )
        other_orders = [
            parser.parse(normalized, dayfirst=day_first, yearfirst=not day_first, ignoretz=True)
            for day_first in (False, not is_iso)
        ]
    except ValueError, OverflowError:
        raise DateError(label, text, "is not a date in English") from None
    if len({reading.date() for reading in (earliest, latest, *other_orders)}) > 1:
        raise DateError(label, text, "could be more than one date")

    parsed = (latest if is_deadline else earliest).replace(microsecond=0)
    if earliest.hour == latest.hour:
        parsed = parsed.replace(minute=earliest.minute)  # 5 p.m. and 17h are on the hour
    elif not is_deadline:
        raise DateError(label, text, "has no time of day")
    if iana_name and not parsed.tzinfo:
        parsed = parsed.replace(tzinfo=load_time_zone(iana_name[1]))
    if not (parsed.tzinfo or abbreviations):
        return parsed.isoformat()
    if course_zone is None:
        raise DateError(label, text, "has a time zone", _ZONE_ADVICE)
    if parsed.tzinfo:
        return parsed.astimezone(course_zone).replace(tzinfo=None).isoformat()
    # An abbreviation alone is ambiguous: CST is used in Chicago, Havana and Shanghai.
    if abbreviations[0] not in {course_zone.tzname(parsed.replace(fold=fold)) for fold in (0, 1)}:
        cause = f"has a time zone that {course_zone.key} does not use on that date"
        raise DateError(label, text, cause, "write its offset from UTC, such as +02:00")
    return parsed.isoformat()
