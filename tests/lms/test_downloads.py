"""Downloads, rosters and gradebooks: how each is parsed, intact or damaged."""

import io
import zipfile

import pytest
from hypothesis import given, strategies as st

from grader.files.archives import read_entries
from grader.gradebook.records import SubmissionRecord
from grader.gradebook.roster.parsing import read_roster
from grader.lms.download import read_download
from grader.lms.enrolment import join_roster
from grader.lms.registry import ADAPTERS
from grader.model.errors import GraderError
from grader.model.limits import Limits

from support.samples import DISTANCE, SIGNED_DISTANCE, build_notebook, build_zip, write_files
from support.strategies import generate_damaged_bytes, generate_spliced_text

RIGHT, HALF = build_notebook(DISTANCE), build_notebook(SIGNED_DISTANCE)


def read(directory, entries, name="a.zip", **options):
    data = entries if isinstance(entries, bytes) else build_zip(entries)
    return read_download(write_files(directory, {name: data}) / name, **options)


def collect_files(download):
    return {
        submission.record.id: {
            n: f.data.decode() for n, f in read_entries(submission.entries, Limits()).items()
        }
        for submission in download.submissions
    }


DOWNLOADS = {
    "canvas": {
        "doejane_11_900_hw-1.ipynb": RIGHT,
        "doejane_11_901_helper-2.py": "",
        "doejane_LATE_12_902_hw.ipynb": HALF,
        "李_13_text.html": "",
    },
    "moodle": {
        "Jane Doe_11_assignsubmission_file/hw.ipynb": RIGHT,
        "Jane Doe_11_assignsubmission_file_/helper.py": "",
        "Jane Doe_12_assignsubmission_file_hw.ipynb": HALF,
    },
    "blackboard": {
        "PS 4_11_attempt_2026-10-13-12-00-00_old.ipynb": HALF,
        "PS 4_11_attempt_2026-10-14-12-00-00_hw.ipynb": RIGHT,
        "PS 4_11_attempt_2026-10-14-12-00-00_helper.py": "",
        "PS 4_11_attempt_2026-10-14-12-00-00.txt": "Name: Jane Doe (11)\n",
        "PS 4_12_attempt_2026-10-14-12-00-00_hw.ipynb": HALF,
    },
    "brightspace": {
        "11-7 - Jane Doe - Oct 9, 2026 1159 PM/hw.ipynb": HALF,
        "11-7 - Jane Doe - Oct 14, 2026 905 AM/hw.ipynb": RIGHT,
        "11-7 - Jane Doe - Oct 14, 2026 905 AM/helper.py": "",
        "12-7 - Jane Doe - Oct 14, 2026 1159 PM - hw.ipynb": HALF,
        "index.html": "",
    },
    "plain": {"all/11/hw.ipynb": RIGHT, "all/11/helper.py": "", "all/12/hw.ipynb": HALF},
}


@pytest.mark.parametrize("platform", DOWNLOADS)
def test_a_platforms_download(tmp_path, platform):
    entries = DOWNLOADS[platform] | {"__MACOSX/._x": ""}
    download = read(tmp_path, entries)
    actual = collect_files(download)
    assert download.platform == platform
    assert (actual["11"], actual["12"]) == (
        {"hw.ipynb": RIGHT, "helper.py": ""},
        {"hw.ipynb": HALF},
    )
    assert sum(map(len, actual.values())) + len(download.unused) == len(entries)
    first, second, *_ = (submission.record for submission in download.submissions)
    assert (first.late, second.late) == ((False, True) if platform == "canvas" else (None, None))
    assert bool(first.notes) == (platform in ("blackboard", "brightspace"))


@pytest.mark.parametrize(
    "content",
    [
        "id,name\n11,Zoë Roe\n12,Al Poe\n".encode(),
        "\ufeffList;;\r\n;;\r\nStudent ID;First Name;Surname\r\n11,0;Zoë;Roe\r\n12;Al;Poe".encode(),
        "NAME\tID\nZoë Roe\t11\n\nAl Poe\t12\n".encode("utf-16"),
        "Identifier,Full name\nParticipant 11,Zoë Roe\nParticipant 12,Al Poe\n".encode("cp1252"),
    ],
)
def test_a_roster_as_people_save_it(tmp_path, content):
    write_files(tmp_path, {"roster.csv": content})
    (record,), absent = join_roster([SubmissionRecord("11")], read_roster(tmp_path / "roster.csv"))
    assert [value.label for value in (*record.students, absent[0][0])] == [
        "Zoë Roe (11)",
        "Al Poe (12)",
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["project_1_101_9001_ps4.py"], {"101": ["ps4.py"]}),
        (["project_1_LATE_101_9001_ps4.py"], {"101": ["ps4.py"]}),
        (
            ["project_1_101_9001_a.py", "project_2_102_9002_a.py"],
            {"101": ["a.py"], "102": ["a.py"]},
        ),
        (["lab_305_4101_9001_a.py", "doe_7_9002_a.py"], {"4101": ["a.py"], "7": ["a.py"]}),
        (["project_1_101_text.html"], {"101": ["text.html"]}),
        (["doe_101_9001_4_ps.py"], {"101": ["4_ps.py"]}),
        (["doe_101_9001_3456789_ps.py"], {"101": ["3456789_ps.py"]}),
        (["doe_11_901_20261014_a.py", "doe_11_902_b.py"], {"11": ["20261014_a.py", "b.py"]}),
        (["LATE_anon_x7Yz_901_a.py"], {"anon_x7Yz": ["a.py"]}),
    ],
)
def test_numbers_in_canvas_names(tmp_path, names, expected):
    actual = collect_files(read(tmp_path, dict.fromkeys(names, "")))
    assert {key: list(files) for key, files in actual.items()} == expected


@pytest.mark.parametrize(
    ("entries", "known", "ids"),
    [
        ({"ann/hw.py": "", "ann/helper.py": ""}, [], ["ann"]),
        ({"ann/mine.ipynb": build_notebook("import geometry"), "ann/geometry.py": ""}, [], ["ann"]),
        ({"ann/week1.ipynb": "", "ann/proofs.pdf": ""}, [], ["ann"]),
        ({"ann/mine.py": ""}, ["ann"], ["ann"]),
        ({"hw.py": "import helper", "helper.py": ""}, [], ["a"]),
        ({"class/ann.py": "", "class/bob.py": ""}, [], ["ann", "bob"]),
        ({"class/ann.py": "# a hint from bob", "class/bob.py": ""}, [], ["ann", "bob"]),
        ({"ann/mine.py": "import os, geometry", "ann/geometry.py": ""}, [], ["ann"]),
        ({"hw1.py": "", "hw2.py": ""}, [], ["hw1", "hw2"]),
        (
            {"hw.py": "", "ann/hw.py": "", "bob.zip": build_zip({"a.py": ""})},
            [],
            ["ann", "bob", "hw"],
        ),
        ({"late/ann.py": ""}, [], ["ann"]),
        (
            {"class/ann.py": "import time", "class/time.py": "", "class/bob.py": ""},
            [],
            ["ann", "bob", "time"],
        ),
        ({"class/ann.py": "import time", "class/time.py": ""}, ["time"], ["ann", "time"]),
    ],
)
def test_a_zip_of_one_students_directory_is_that_student(tmp_path, entries, known, ids):
    assert (
        list(collect_files(read(tmp_path, entries, known_ids=known, sheet_names=["week1"]))) == ids
    )


def test_rare_names_in_utf_8_are_read_as_they_are(tmp_path):
    write_files(tmp_path, {"roster.csv": "id,name\n11,沉钡槽肯沉钡槽\n12,Al Poe\n"})
    assert read_roster(tmp_path / "roster.csv")[0].name == "沉钡槽肯沉钡槽"


def test_a_class_zip_that_is_cut_off_after_a_students_own_is_refused(tmp_path):
    inner_zip, data = build_zip({"hw.py": DISTANCE, "helper.py": ""}), io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("ann.zip", inner_zip)
        archive.writestr("bob.py", DISTANCE)
    intact = data.getvalue()
    assert list(collect_files(read(tmp_path, intact))) == ["ann", "bob"]
    for more in (0, 10):
        with pytest.raises(GraderError, match="not a whole zip archive"):
            read(tmp_path, intact[: intact.index(inner_zip) + len(inner_zip) + more])


NAMES = generate_spliced_text(
    *["doe", "_", "/", "12", "_LATE_", "hw.py", "..", "\\", " - ", "Oct 14, 2026 1159 PM", ".zip"],
    *["_assignsubmission_file", "_attempt_2026-10-14-12-00-00", ".txt", "12-34 - ", "_1_2_"],
).filter(lambda name: name and "\x00" not in name)
DIRECTORY_ENTRIES = {f"student{n}/hw.py": f"x = {n}" for n in range(6)}


@given(st.lists(NAMES, min_size=1, max_size=2, unique=True))
def test_odd_names_never_disturb_the_rest_of_a_class(tmp_path_factory, names):
    try:
        download = read(
            tmp_path_factory.getbasetemp(), dict.fromkeys(names, "") | DIRECTORY_ENTRIES
        )
    except GraderError as error:
        assert "cannot be read, so the latest attempt" in str(error)
        return
    actual = {submission.record.id: submission.entries for submission in download.submissions}
    assert len(actual) == len(download.submissions)
    for n in range(6):
        assert read_entries(actual[f"student{n}"], Limits())["hw.py"].data == b"x = %d" % n


@given(st.lists(NAMES, min_size=1, unique=True))
def test_no_entry_belongs_to_two_submissions(tmp_path_factory, names):
    try:
        download = read(tmp_path_factory.getbasetemp(), {name: name for name in names})
    except GraderError as error:
        causes = (
            "keep the receipt",
            "no submissions",
            "cannot be read",
            "different assignments",
            "different submissions",
        )
        assert any(cause in str(error) for cause in causes)
        return
    contents_read = [
        name
        for submission in download.submissions
        for name in {e.read() for e in submission.entries}
    ]
    assert len(contents_read) == len(set(contents_read)) and all(
        submission.record.id for submission in download.submissions
    )


ARCHIVE = build_zip({"a/hw.py": DISTANCE, "b.py": "ex11_bias = 1"})


@given(generate_damaged_bytes(ARCHIVE) | st.just(ARCHIVE))
def test_a_damaged_archive_never_gives_other_content(tmp_path_factory, data):
    try:
        actual = collect_files(read(tmp_path_factory.getbasetemp(), data))
    except GraderError:
        assert data != ARCHIVE
        return
    contents = {text for files in actual.values() for text in files.values()}
    assert contents <= {DISTANCE, "ex11_bias = 1"} and (data != ARCHIVE or len(contents) == 2)


CANVAS = b'Student,ID,PS4 (7)\n Points Possible,,10\n"Doe, J",11,\n'
MOODLE = b"Identifier,Full name,Grade,Maximum Grade\nParticipant 11,J Doe,,10.00\n"


@pytest.mark.parametrize(
    ("intact", "reader"),
    [(CANVAS, ADAPTERS["canvas"].read_gradebook), (MOODLE, ADAPTERS["moodle"].read_gradebook)],
)
@given(data=st.data())
def test_a_damaged_gradebook_is_read_or_refused(tmp_path_factory, intact, reader, data):
    content = data.draw(generate_damaged_bytes(intact) | st.just(intact))
    path = write_files(tmp_path_factory.getbasetemp(), {"book.csv": content}) / "book.csv"
    try:
        book, roster = reader(path, None), read_roster(path)
    except GraderError:
        assert content != intact
        return
    assert book.max_points > 0 and 0 <= book.column < len(book.table.header)
    if content == intact:
        assert (book.max_points, book.column, len(book.rows)) == (10, 2, 1)
        assert "11" in roster[0].ids.values() and "11" in book.rows[0].student.ids.values()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Ñandú", "Åsa Öst", "Ærø", "ØÞß’Œ"])
def test_a_rare_name_is_decoded_as_it_was_saved(tmp_path, encoding, name):
    (tmp_path / "roster.csv").write_bytes(f"id,name\n1,{name}\n".encode(encoding))
    assert [student.name for student in read_roster(tmp_path / "roster.csv")] == [name]


@pytest.mark.parametrize("data", [b"PK\x03\x04id\n1\n", b"id,name\n1,Fran\x8dois\n", b"\xff\xfei"])
def test_a_file_in_another_format_is_refused(tmp_path, data):
    (tmp_path / "roster.csv").write_bytes(data)
    with pytest.raises(GraderError, match="save it as CSV UTF-8"):
        read_roster(tmp_path / "roster.csv")
