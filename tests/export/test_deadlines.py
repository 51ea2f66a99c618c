"""Dates, time zones and deadline lists are read exactly, or refused with the cause."""

from zoneinfo import ZoneInfo

import pytest

from grader.lms.dates import parse_deadline, parse_submission_time
from grader.model.errors import GraderError

from support.commands import run_grade, run_refused
from support.results import build_canvas_gradebook, build_participant, build_script, build_worksheet
from support.samples import write_files

BERLIN = ZoneInfo("Europe/Berlin")
DUE = "2026-10-14 23:59"
GRADEBOOK = build_canvas_gradebook(("A", 1, "a"))


@pytest.mark.parametrize(
    "text",
    [
        "2026-10-14 17:00",
        "14.10.2026 17:00",
        "10/14/2026 5 pm",
        "10/14/26 5PM",
        "Oct 14, 2026 5:00\N{NARROW NO-BREAK SPACE}PM",
        "2026-10-14 5 p.m.",
        "2026-10-14 17h",
        "2026-10-14T17",
    ],
)
def test_spellings_of_one_time(text):
    assert parse_deadline(text, "It") == "2026-10-14T17:00:59"
    assert parse_submission_time(text, "It") == "2026-10-14T17:00:00"


def test_a_date_alone_is_a_deadline_but_not_a_submission_time():
    assert parse_deadline("2026-10-14", "It") == "2026-10-14T23:59:59"
    with pytest.raises(GraderError, match="has no time of day"):
        parse_submission_time("2026-10-14", "It")


@pytest.mark.parametrize(
    "text", ["01/02/2026", "October 14", "October 2026", "soon", "26-10-16 10:00", "17:00", ""]
)
def test_an_ambiguous_date_is_refused(text):
    with pytest.raises(GraderError, match="write it as"):
        parse_deadline(text, "It")


@pytest.mark.parametrize(
    "text",
    [
        "2026-10-15 03:30:00+00",
        "2026-10-15T03:30:00.000Z",
        "2026-10-15 03:30 UTC",
        "Thu Oct 15 03:30:00 GMT 2026",
        "2026-10-15 05:30 CEST",
        "2026-10-15 06:30 GMT+3",
        "2026-10-14 23:30:00 -0400",
        "2026-10-14 23:30 UTC\N{MINUS SIGN}04:00",
        "2026-10-14 23:30 America/New_York",
        "2026-10-14T23:30-04:00[America/New_York]",
    ],
)
def test_a_time_zone_is_converted_or_refused(text):
    assert parse_submission_time(text, "It", BERLIN) == "2026-10-15T05:30:00"
    for parse in (parse_deadline, parse_submission_time):
        with pytest.raises(GraderError, match="has a time zone: .* --time-zone"):
            parse(text, "It")


@pytest.mark.parametrize("abbreviation", ["CST", "ET", "CET"])
def test_another_zones_abbreviation_is_refused(abbreviation):
    with pytest.raises(GraderError, match="Europe/Berlin does not use on that date"):
        parse_deadline(f"2026-10-14 17:00 {abbreviation}", "It", BERLIN)


@pytest.fixture
def export_grade(results):
    results.run_batch({"class/a.py": build_script(7)})

    def export(extensions=None, times="student,submitted\na,2026-10-17 12:00", **options):
        results.export(
            "canvas", GRADEBOOK, 10, DUE, extensions, times, automatic_only=True, **options
        )
        return results.read_exported_grades()["1"]

    return export


@pytest.mark.parametrize(
    "extensions",
    [
        "student,due,until\na,2026-10-14,2026-10-17",
        "student,until,due\na,2026-10-17,2026-10-14",
        "student,Due date,New due date\na,2026-10-14,2026-10-17",
        "student,due,days\na,2026-10-14,3",
        "student,due,requested\na,2026-10-17,2026-10-13",
        "student,until,time zone\na,2026-10-17 10:00,UTC",
    ],
)
def test_the_longest_extension_in_a_row_counts(export_grade, extensions):
    assert export_grade() == "4.90"
    assert export_grade(extensions, time_zone=BERLIN) == "7.00"


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ({"extensions": "student,due,granted\na,2026-10-14,2026-10-17"}, "in the column granted"),
        ({"extensions": "student,until\na,2026-10-17T03:59:00Z"}, "has a time zone"),
        ({"extensions": "student,until\na,2026-10-17 00:00:00"}, "the start or the end"),
        ({"extensions": "student,due,days\na,2026-10-14,three"}, "not a number of days"),
        ({"extensions": "student,due,until\na,2026-10-14,"}, "neither a date nor a number"),
        ({"extensions": "student,until\na,2025-10-17"}, "ends before --due"),
        ({"extensions": "student,until,time\na,2026-10-17,10:00"}, "column named time"),
        ({"times": "student,submitted\na,2026-10-14"}, "has no time of day"),
        ({"times": "student,submitted,tz\na,2026-10-15 03:30,UTC"}, "has a time zone"),
        ({"times": "student,submission date,time\na,2026-10-14,10:00"}, "date and time in one"),
    ],
)
def test_a_list_that_needs_a_guess_is_refused(export_grade, lists, cause):
    with pytest.raises(GraderError, match=cause):
        export_grade(**lists)


def test_the_time_zone_option(results, tmp_path):
    results.run_batch({"class/a.py": build_script(7)})
    write_files(tmp_path, {"times.csv": "student,submitted\na,2026-10-15 03:30:00+00"})
    command = "export", "out", "--to", "feedback", "--out", "pages.zip", "--late-penalty", 10
    command += "--due", DUE, "--submitted", "times.csv", "--time-zone"
    for zone, expected in (("America/New_York", "7"), ("Europe/Berlin", "6.3")):
        run_grade(*command, zone, cwd=tmp_path)
        assert results.read_column() == {"a": expected}
    assert "Berlin is not a time zone" in run_refused(*command, "Berlin", cwd=tmp_path)


def test_a_worksheet_with_a_pasted_image_is_filled_in(results):
    results.run_batch({"Sam Kim_1_assignsubmission_file/hw.py": build_script(7)})
    image = f'<img src="data:image/png;base64,{"A" * 140_000}">'
    book = build_worksheet(build_participant(1, "Sam Kim") | {"Online text": image})
    results.export("moodle", book, automatic_only=True)
    assert results.read_exported_grades("Identifier", "Grade") == {"Participant 1": "7.00"}
    assert results.read_exported_grades("Identifier", "Online text") == {"Participant 1": image}
