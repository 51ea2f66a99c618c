"""Each LMS's gradebook and feedback, teams, and the late policy."""

import os
import zipfile

import pytest

from grader.gradebook.publishing import publish_results
from grader.gradebook.storage.connection import open_store
from grader.model.errors import GraderError

from support.commands import run_grade, run_refused
from support.results import (
    Results,
    build_canvas_gradebook,
    build_legacy_zip,
    build_participant,
    build_script,
    build_worksheet,
)

DUE = "2026-10-14 23:59"
FRIDAY = "Friday, 16 October 2026, 5:59 AM"
LATE = "Submitted for grading - 1 day 6 hours late"
EXTENDED = "Submitted for grading - Extension granted until: Saturday, 17 October 2026, 11:59 PM"
GERMAN = {
    "Identifier": "ID",
    "Full name": "Vollständiger Name",
    "Email address": "E-Mail-Adresse",
    "Group": "Gruppe",
    "Grade can be changed": "Bewertung kann geändert werden",
    "Last modified (submission)": "Zuletzt geändert (Abgabe)",
    "Last modified (grade)": "Zuletzt geändert (Bewertung)",
    "Maximum grade": "Bestwertung",
    "Grade": "Bewertung",
    "Participant ": "Teilnehmer/in",
    "Submitted for grading": "Zur Bewertung abgegeben",
    "Wednesday, 14 October 2026, 9:59 PM": "Mittwoch, 14. Oktober 2026, 21:59",
}
FRENCH = {
    "Identifier": "Identifiant",
    "Full name": "Nom complet",
    "Status": "Statut",
    "Group": "Groupe",
    "Last modified (submission)": "Dernière modification (travail remis)",
    "Maximum grade": "Note maximale",
    "Grade": "Note",
}


def translate(text, translations):
    for english, other in translations.items():
        text = text.replace(english, other)
    return text


def export_grades(results, to, book, **options):
    """Return the summary, and the grades in row order, with - for none."""
    output = results.export(to, book, **{"automatic_only": True} | options)
    header = results.exported.read_text("utf-8-sig").splitlines()[0].split(",")
    title = next(title for title in header if title in ("Grade", "Bewertung", "Note", "Sums (7)"))
    grades = results.read_exported_grades("ID" if to == "canvas" else header[0], title).values()
    return output, " ".join(grade.removesuffix(".00") or "-" for grade in grades)


def export_pages(results):
    output = results.export("feedback")
    with zipfile.ZipFile(results.exported) as archive:
        return output, {name: archive.read(name).decode() for name in archive.namelist()}


# A directory without an LMS


def test_ids_that_differ_in_case_or_zeros_stay_apart(results):
    results.run_batch(
        {
            "Ann.py": build_script(1),
            "ann.py": build_script(2),
            "007.py": build_script(3),
            "7.py": build_script(4),
        }
    )
    assert (
        export_grades(
            results, "canvas", build_canvas_gradebook(("A", 91, "Ann"), ("B", 92, "007"))
        )[1]
        == "1 3"
    )
    output, grades = export_grades(
        results, "canvas", build_canvas_gradebook(("A", 91, "ANN"), ("B", 92, "7"))
    )
    assert grades == "- 4" and "the submission Ann or ann could be that of A (91)" in output
    assert len({name.lower() for name in export_pages(results)[1]}) == 4
    with pytest.raises(GraderError, match="Ann or ann could be"):
        results.run_batch({"Ann.py": build_script(1), "7.py": build_script(4)}, roster="id\nANN\n7")


@pytest.mark.parametrize(
    ("code_page", "names"), [("cp850", ["Möller", "Müller"]), ("gbk", ["李", "王"])]
)
def test_names_in_an_old_code_page_stay_apart(results, code_page, names):
    results.run_batch(
        build_legacy_zip(
            code_page, {f"{name}.py": build_script(n) for n, name in enumerate(names, 1)}
        )
    )
    assert sorted(results.read_column().values()) == ["1", "2"]


def test_hostile_ids_reach_no_page_or_entry_name(results, tmp_path):
    for name in ("a\x1b[2Jb", "c\u202ed", "e..\\..\\up", "con"):
        (tmp_path / "class" / name).mkdir(parents=True)
        (tmp_path / "class" / name / "hw.py").write_text(build_script(7))
    results.run_batch_from(tmp_path / "class")
    actual = export_pages(results)[1]
    assert len(actual) == 4 and not {*"\x1b\u202e\\/"} & {*"".join(actual)}
    assert not {*"\x1b\u202e"} & {*"".join([*actual.values(), *results.read_column()])}


def test_two_kinds_of_id_that_both_fit_are_not_guessed_between(results):
    results.run_batch({"1.py": build_script(1), "2.py": build_script(2)})
    book = build_canvas_gradebook(("A", 1, "2"), ("B", 2, "1"))
    with pytest.raises(GraderError, match=r"could be that of A \(1\) or B \(2\)"):
        results.export("canvas", book)
    assert export_grades(results, "canvas", book, id_column="SIS Login ID")[1] == "2 1"


ROSTER = "name,username,group\nAnn,ann,Red\nBob,bob,Red\nCat,cat,Blue\nDan,dan,Blue\n"
LOGINS = build_canvas_gradebook(
    *((key, 90 + n, key) for n, key in enumerate(["ann", "bob", "cat", "dan"]))
)


def test_each_member_of_a_team_gets_its_grade_and_page(results):
    entries = {"Red/hw.py": build_script(7, "Ours"), "blue.py": build_script(3)}
    results.run_batch(entries)
    results.run_batch(entries, ROSTER)
    results.set_manual_grade("Red", 2, "Well done, both")
    results.run_batch(entries)  # the roster is remembered
    assert results.read_column() == {"ann": "9", "bob": "9", "cat": "3", "dan": "3"}
    assert export_grades(results, "canvas", LOGINS)[1] == "7 7 3 3"
    actual = export_pages(results)[1]
    assert [name for name, page in actual.items() if "Well done" in page] == [
        "ann.html",
        "bob.html",
    ]
    assert {path.name for path in results.out.glob("feedback/*.html")} == actual.keys()


def test_a_students_own_work_is_never_taken_for_their_groups(results):
    output = results.run_batch(
        {"ann.py": build_script(1), "cat.py": build_script(2), "dan.py": build_script(3)}, ROSTER
    )
    assert "of the group Red, only Ann (ann) has a submission" in output
    assert export_grades(results, "canvas", LOGINS)[1] == "1 - 2 3"


@pytest.mark.parametrize(
    ("ids", "roster", "cause"),
    [
        (["Red", "ann"], ROSTER, "two submissions could be theirs"),
        (["Red", "Blue"], ROSTER.replace("bob,Red", "bob,red"), "group red could be Red"),
        (["1", "2"], "id,group\n1,2\n2,1\n3,1", "could be theirs, or that of the group 1"),
        (["ann", "bob"], "name,id\nAnn,ann\nAnne,ann\nBob,bob", r"Ann \(ann\) or Anne \(ann\)"),
        (["ann", "bob"], "id\nzed", "No id in the roster"),
    ],
)
def test_a_roster_that_leaves_ambiguity_is_refused(results, ids, roster, cause):
    with pytest.raises(GraderError, match=cause):
        results.run_batch({f"{key}.py": build_script(1) for key in ids}, roster)


# Canvas

CANVAS = {
    "zoe_11_901_hw.py": build_script(3),
    "al_LATE_12_902_hw.py": build_script(7, "Text"),
    "jo_LATE_13_903_hw.py": "from absent_package import one",
    "ed_14_904_hw.py": build_script(7),
    "stray_15_905_hw.py": build_script(7),
}
BOOK = "Student,ID,PS4 (7)\nPoints Possible,,5.00\nZoë,11,{}\nAl,12,{}\nJo,13,{}\nEd,14,EX\n"


def test_pending_work_is_left_blank_and_named(results):
    results.run_batch(CANVAS)
    output = results.export("canvas", BOOK.format("", "", ""))
    assert results.exported.read_text() == BOOK.format("1.50", "", "")
    assert "Al (12), pending: proof" in output and "stray (15)" in output and "Section" in output
    results.export("canvas", BOOK.format("N/A", "", ""), automatic_only=True)
    assert results.exported.read_text() == BOOK.format("N/A", "5.00", "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_spreadsheets_gradebook_keeps_its_form(results, encoding):
    def save_as_spreadsheet(text):
        return "Grades;;\r\n" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")

    results.run_batch(CANVAS)
    results.export("canvas", save_as_spreadsheet(BOOK.format("", "", "")).encode(encoding))
    assert results.exported.read_bytes().decode("utf-8-sig") == save_as_spreadsheet(
        BOOK.format("1.50", "", "")
    )


def test_an_unclear_column_is_not_guessed(results):
    results.run_batch(CANVAS)
    book = "Student,ID,Quiz (6),PS4 (7)\nPoints Possible,,1,5\nZoë,11,,\n"
    with pytest.raises(GraderError, match=r"Quiz \(6\)\n  PS4 \(7\)"):
        results.export("canvas", book)
    with pytest.raises(GraderError, match="No column is named PS5"):
        results.export("canvas", book, column="PS5")


def test_lateness_on_canvas_needs_times(results, tmp_path):
    results.run_batch(CANVAS)
    (tmp_path / "book.csv").write_text(
        build_canvas_gradebook(("Zoë", 11, "zoe"), ("Al", 12, "al@example.org"))
    )
    (tmp_path / "times.csv").write_text("student;submitted\nal@example.org;19 Oct 2026 09:00")
    (tmp_path / "extra.csv").write_text("student,days\nal,3")
    command = "export", "out", "--to", "canvas", "--gradebook", "book.csv", "--out", "filled.csv"
    policy = "--automatic-only", "--late-penalty", 10, "--due", DUE
    assert "Canvas's own late policy" in run_refused(*command, *policy, cwd=tmp_path)
    assert results.read_column()["12"] == "7"

    output = run_grade(*command, *policy, "--submitted", "times.csv", cwd=tmp_path).stdout
    assert (tmp_path / "filled.csv").read_text().split()[-1].endswith("3.50")
    assert "deducts from imported grades as well" in output and results.read_column()["12"] == "3.5"
    assert "5 days late: 50% of the points" in (results.out / "feedback/12.html").read_text()
    assert "late penalty is not known" in results.read_column("notes")["13"]
    run_grade(*command, "--extensions", "extra.csv", cwd=tmp_path)
    assert results.read_column()["12"] == "5.6"


def test_an_id_that_may_have_lost_its_zeros_is_settled_only_by_the_other_rows(results):
    results.run_batch(CANVAS)
    book = build_canvas_gradebook(("Zoë", 11, "012"), ("Al", 12, "al"))
    late = "student,submitted\n12,2026-10-15 09:00"
    with pytest.raises(GraderError, match="could be"):
        results.export("canvas", book, 10, DUE, times=late)
    results.export("canvas", book, 10, DUE, times=f"{late}\n11,2026-10-14 09:00")
    assert results.read_column()["12"] == "6.3"
    with pytest.raises(GraderError, match="could be"):  # two columns that disagree
        results.export("canvas", book, times="id,login,submitted\n11,AL,2026-10-15 09:00")


def test_an_export_rewrites_just_the_pages_that_it_changes(results):
    def read_pages():
        paths = [results.out / "grades.csv", *results.out.glob("feedback/*")]
        return {path.name: path.read_bytes() for path in paths}

    def list_rewritten(*arguments, **options):
        for path in results.out.glob("feedback/*.html"):
            os.utime(path, (0, 0))
        results.export("moodle", *arguments, **options)
        actual = {path.stem for path in results.out.glob("feedback/*.html") if path.stat().st_mtime}
        kept = read_pages()
        with open_store(results.out) as store:
            store.flag_unpublished(store.load_submissions())
            publish_results(store)
        assert kept == read_pages()
        return actual

    results.run_batch(INDIVIDUAL)
    late = build_participant(2, "Sam Kim", time="Friday, 16 October 2026, 9:00 AM")
    draft = build_participant(3, "Sam Kim", status="Draft (not submitted)")
    book = build_worksheet(ROWS[0], late, draft, *ROWS[3:])
    assert list_rewritten(book) == {"3"}
    assert list_rewritten(book, 10, DUE) == {"2"}
    assert list_rewritten(book, extensions="student,days\n4,1") == {"4"}
    assert list_rewritten(book, 0) == {"2", "4"}


GROUPS = {
    "project_1_101_9001_hw.py": build_script(7),
    "redblue_LATE_103_9002_hw.py": build_script(3),
}
MEMBERS = build_canvas_gradebook(*((f"Name {n}", n, "") for n in (1, 101, 102, 103, 104)))


def test_a_canvas_groups_other_members_get_its_grade_or_the_reason(results):
    results.run_batch(GROUPS)
    output, grades = export_grades(results, "canvas", MEMBERS)
    assert grades == "- 7 - 3 -" and "--roster that has a group column" in output
    roster = "canvas_user_id,group_name\n1,\n101,Project_1\n102,Project_1\n"
    roster += "103,Red & Blue\n104,Red & Blue"
    results.run_batch(GROUPS, roster)
    assert export_grades(results, "canvas", MEMBERS)[1] == "- 7 7 3 3"
    assert list(export_pages(results)[1]) == [
        name.replace("hw.py", "feedback.py") for name in GROUPS
    ]


def test_a_canvas_group_keeps_its_grades_when_another_member_stands_for_it(results):
    roster = "id,group\n101,Red\n102,Red"
    results.run_batch({"red_101_9001_hw.py": build_script(1, "Ours")}, roster)
    results.set_manual_grade("101", 2)
    results.run_batch({"red_102_9002_hw.py": build_script(3, "Ours")})
    assert results.read_column() == {"101": "5", "102": "5"}


def test_times_in_another_zone_are_refused(results):
    results.run_batch(GROUPS)
    with pytest.raises(GraderError, match="has a time zone"):
        results.export("canvas", MEMBERS, 10, DUE, times="id,submitted\n103,2026-10-15T03:59:00Z")


def test_a_canvas_name_that_reads_two_ways_is_checked_against_the_gradebook(results):
    results.run_batch(
        {"doejane_11_901_2026_hw.py": build_script(7), "roeal_LATE_12_3000_hw.py": build_script(1)}
    )
    output, grades = export_grades(
        results,
        "canvas",
        build_canvas_gradebook(("Doe, Jane", 11, ""), ("Roe, Al", 12, ""), ("Poe, Jo", 901, "")),
    )
    assert grades == "- 1 -" and "Poe, Jo (901) or Doe, Jane (11)" in output


def test_anonymous_grading_is_explained_and_its_grades_carry_over(results):
    results.run_batch(
        {"anon_aB3x_901_hw.py": build_script(7, "Mine"), "anon_Zz9q_902_hw.py": build_script(1)}
    )
    results.set_manual_grade("anon_aB3x", 2)
    book = build_canvas_gradebook(("Zoë", 11, ""), ("Al", 12, ""), points=10)
    with pytest.raises(GraderError, match="anonymous"):
        results.export("canvas", book)
    results.run_batch(
        {"al_12_901_hw.py": build_script(7, "Mine"), "zoe_11_902_hw.py": build_script(1)}
    )
    assert export_grades(results, "canvas", book, automatic_only=False)[1] == "1 9"
    assert results.read_column().keys() == {"11", "12"}


def test_anonymous_grading_is_explained_beside_a_submission_from_a_directory(results):
    results.run_batch({"anon_aB3x_901_hw.py": build_script(7)})
    results.run_batch({"class/al.py": build_script(1)})
    with pytest.raises(GraderError, match="anonymous"):
        results.export("canvas", build_canvas_gradebook(("Zoë", 11, ""), ("Al", 12, "al")))


# Moodle

PEOPLE = ["Ida Müller", "Sam Kim", "Sam Kim", "Pat O'Neil", "Lee van_der Roe, Jr."]
IN_ZIP = ["Ida Müller", "Sam Kim", "Sam Kim", "Pat ONeil", "Lee van der Roe, Jr."]
INDIVIDUAL = {
    f"{name}_{n}_assignsubmission_file/hw.py": build_script(n) for n, name in enumerate(IN_ZIP, 1)
}
ROWS = [build_participant(n, name) for n, name in enumerate(PEOPLE, 1)]


def drop_columns(rows, *titles):
    return [{title: text for title, text in row.items() if title not in titles} for row in rows]


@pytest.mark.parametrize(
    "book",
    [
        build_worksheet(*ROWS),
        build_worksheet(*ROWS).replace("7.00", "7.000"),
        build_worksheet(*(row | {"Marker": "", "Online text": '"a", b'} for row in ROWS)),
        translate(build_worksheet(*ROWS), GERMAN),
        translate(build_worksheet(*ROWS), FRENCH),
    ],
    ids=["plain", "three decimals", "more columns", "German", "French"],
)
def test_moodle_individuals(results, book):
    results.run_batch(
        INDIVIDUAL | {"Sam Kim_2_assignsubmission_onlinetext/onlinetext.html": "Hello"}
    )
    assert export_grades(results, "moodle", book)[1] == "1 2 3 4 5"
    assert list(export_pages(results)[1]) == [
        n.replace("hw.py", "feedback.html") for n in INDIVIDUAL
    ]


def test_a_typed_roster_may_have_short_names_but_not_other_peoples(results):
    output = results.run_batch(INDIVIDUAL, "id,name\n1,Ida\n2,Samuel Kim\n4,Jo Low")
    assert results.read_column("name").items() >= {"1": "Ida", "2": "Samuel Kim"}.items()
    assert results.read_column()["4"] == "" and "is named Pat ONeil" in output


def test_moodle_with_anonymous_submissions(results):
    results.run_batch(
        {f"Participant_{n}_assignsubmission_file_hw.py": build_script(n) for n in (1, 2)}
    )
    for rows in (ROWS, drop_columns(ROWS, "Full name", "Email address")):
        assert export_grades(results, "moodle", build_worksheet(*rows))[1] == "1 2 - - -"


@pytest.mark.parametrize("scale", ["Fail   Pass", "0   1   2", "5"])
def test_a_scale_is_refused(results, scale):
    results.run_batch(INDIVIDUAL)
    with pytest.raises(GraderError, match="not on a scale"):
        results.export(
            "moodle",
            build_worksheet(*ROWS).replace("Maximum grade", "Scale").replace("7.00", scale),
        )


# The groups' numbers are also participants' numbers.
TEAMS = {
    "Q amp; A_1_assignsubmission_file/hw.py": build_script(1),
    "Group 1.11_2_assignsubmission_file/hw.py": build_script(2),
    "Group 11.1_3_assignsubmission_file/hw.py": build_script(3),
    "Pats lab 23_4_assignsubmission_file/hw.py": build_script(4),
    "Default group_assignsubmission_file/hw.py": build_script(5),
}
GROUP_OF = ["Pat's_lab 2/3", "Group 11.1", "Group 1.11", "Q & A", "Q & A", "Default group"]
TEAM_ROWS = [build_participant(n, f"Name {n}", group) for n, group in enumerate(GROUP_OF, 1)]


@pytest.mark.parametrize("is_roster", [False, True])
@pytest.mark.parametrize(
    ("book", "grades"),
    [
        (build_worksheet(*TEAM_ROWS), "4 3 2 1 1 5"),
        (build_worksheet(*drop_columns(TEAM_ROWS, "Full name", "Email address")), "4 3 2 1 1 5"),
        (build_worksheet(*TEAM_ROWS[3:5]), "1 1"),
        (
            translate(build_worksheet(*TEAM_ROWS), GERMAN).replace("Gruppe 1", "Group 1"),
            "4 3 2 1 1 5",
        ),
    ],
    ids=["whole", "anonymous", "one group", "German"],
)
def test_moodle_teams(results, book, grades, is_roster):
    results.run_batch(TEAMS, book if is_roster else None)
    assert export_grades(results, "moodle", book)[1] == grades
    if is_roster:
        members = [score for key, score in results.read_column().items() if key[0] in "PT"]
        assert members == grades.split()


def test_those_in_no_group_are_named_as_getting_no_page(results):
    results.run_batch(TEAMS)
    output = export_grades(results, "moodle", build_worksheet(*TEAM_ROWS))[0]
    assert "attach it by hand (1):\n  Name 6 (6)" in output
    output, actual = export_pages(results)
    assert len(actual) == 4 and "by hand (1):\n  Default group" in output


@pytest.mark.parametrize(
    ("book", "cause"),
    [
        (translate(build_worksheet(*TEAM_ROWS), FRENCH), r"language \(Note, Note maximale\)"),
        (build_worksheet(*drop_columns(TEAM_ROWS, "Group")), "is named Q amp; A"),
        (build_worksheet(*ROWS), "is named Q amp; A"),
    ],
    ids=["French", "no column", "another assignment's"],
)
def test_groups_numbers_are_never_read_as_participants(results, book, cause):
    results.run_batch(TEAMS)
    with pytest.raises(GraderError, match=cause):
        results.export("moodle", book)


def test_a_file_from_a_directory_replaces_a_participants_work_but_never_a_teams(results, tmp_path):
    results.run_batch(INDIVIDUAL)
    results.run_batch({"2.py": build_script(7)})
    assert export_grades(results, "moodle", build_worksheet(*ROWS))[1] == "1 7 3 4 5"
    teams = Results(tmp_path / "teams", results.course)
    teams.run_batch(TEAMS)
    teams.run_batch({"2.py": build_script(7)})
    output, grades = export_grades(teams, "moodle", build_worksheet(*TEAM_ROWS))
    assert grades == "4 3 - 1 1 5" and "may be a participant's" in output


def test_the_lms_directory_names_go_back_as_they_came(results):
    results.run_batch({"Why? *Red*_5_assignsubmission_file/hw.py": build_script(1)})
    assert list(export_pages(results)[1]) == ["Why? *Red*_5_assignsubmission_file/feedback.html"]


def build_late_rows(*cases):
    return [build_participant(n, PEOPLE[n - 1], None, *case) for n, case in enumerate(cases, 1)]


ALL_RIGHT = dict.fromkeys(INDIVIDUAL, build_script(7))


def test_moodles_extensions_and_drafts(results):
    results.run_batch(ALL_RIGHT)
    book = build_worksheet(
        *build_late_rows(
            ("Submitted for grading", "14 October 2026, 11:59 PM"),
            (LATE, FRIDAY),
            (EXTENDED, FRIDAY),
            (f"{EXTENDED} - 9 hours late - Graded", "Sunday, 18 October 2026, 9:00 AM"),
            ("Draft (not submitted)",),
        )
    )
    output, grades = export_grades(results, "moodle", book, percent=10, due=DUE)
    assert grades == "7 5.60 7 6.30 7" and "graded like the rest (1):\n  Lee" in output
    assert "a draft" in results.read_column("notes")["5"] and results.read_column()["2"] == "5.6"
    for name in ("p2@example.org", "Participant 2", "2"):
        extension = f"student,until\n{name},15 Oct 2026"
        assert export_grades(results, "moodle", book, extensions=extension)[1] == "7 6.30 7 6.30 7"
    with pytest.raises(GraderError, match="names nobody@example.org"):
        results.export("moodle", book, extensions="student,days\nnobody@example.org,1")


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (("Abgegeben", FRIDAY), 'its status, "Abgegeben", is unknown'),
        ((f"{LATE} - Grace period", FRIDAY), "Grace period"),
        ((LATE, "vendredi 16 octobre 2026, 05:59"), "not a date in English"),
        (("Submitted for grading", FRIDAY), "the site does not call it late"),
        ((LATE, "-"), "time of its submission is not known"),
    ],
)
def test_lateness_that_is_not_certain_is_not_filled_in(results, case, cause):
    results.run_batch(ALL_RIGHT)
    book = build_worksheet(*build_late_rows((LATE, FRIDAY), case))
    output, grades = export_grades(results, "moodle", book, percent=10, due=DUE)
    assert grades == "5.60 -" and cause in output
    assert export_grades(results, "moodle", book, percent=0)[1] == "7 7"


def test_a_policy_that_cannot_be_applied_is_refused_and_not_kept(results):
    results.run_batch(ALL_RIGHT)
    with pytest.raises(GraderError, match="dates are in another language"):
        results.export("moodle", translate(build_worksheet(*ROWS), GERMAN), 10, DUE)
    with pytest.raises(GraderError, match="needs --due"):
        results.export("moodle", build_worksheet(*ROWS), 10)
    assert (
        export_grades(results, "moodle", build_worksheet(*build_late_rows((LATE, FRIDAY))))[1]
        == "7"
    )


def test_a_resubmission_does_not_keep_the_earlier_works_time(results):
    results.run_batch(ALL_RIGHT)
    results.export("moodle", build_worksheet(*ROWS), 10, DUE)
    results.run_batch(INDIVIDUAL)
    assert "lateness unknown" in export_pages(results)[0]


def test_a_members_extension_counts_for_the_team(results):
    results.run_batch(dict.fromkeys(TEAMS, build_script(7)))
    rows = [
        build_participant(1, "A", "Q & A", LATE, FRIDAY),
        build_participant(2, "B", "Q & A", EXTENDED, FRIDAY),
        build_participant(3, "C", "Group 1.11", LATE, FRIDAY),
    ]
    output, grades = export_grades(results, "moodle", build_worksheet(*rows), percent=10, due=DUE)
    assert grades == "7 7 5.60" and "counts for the whole team" in output
    extensions = "student,days\nParticipant 1,0\nParticipant 3,2"
    assert (
        export_grades(results, "moodle", build_worksheet(*rows), extensions=extensions)[1]
        == "5.60 5.60 7"
    )
    with pytest.raises(GraderError, match="names 2, which could be"):
        results.export("moodle", build_worksheet(*rows), extensions="student,days\n2,1")


def test_a_download_from_another_lms_is_not_mixed_in(results):
    results.run_batch(INDIVIDUAL)
    with pytest.raises(GraderError, match="from Moodle, and this one is from Canvas"):
        results.run_batch({"zoe_1_901_hw.py": build_script(3)})
