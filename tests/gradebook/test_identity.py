"""No student ever gets another's grade."""

import html
import re
import unicodedata
import zipfile

import pytest
from hypothesis import assume, given, settings, strategies as st

from grader.files.safe_names import make_file_stems
from grader.gradebook.roster.id_matching import match_ids, match_people
from grader.model.errors import GraderError

from support.results import (
    Results,
    build_canvas_gradebook,
    build_legacy_zip,
    build_participant,
    build_script,
    build_worksheet,
    format_csv,
)


@pytest.mark.parametrize(
    ("left", "right", "pairs", "ambiguous"),
    [
        (["Ann", "ann"], ["Ann"], {0: 0}, {}),
        (["ann", "Ann"], ["Ann", "ann"], {0: 1, 1: 0}, {}),
        (["007", "7"], ["7"], {1: 0}, {}),
        (["007"], ["7.0"], {0: 0}, {}),
        (["Zoe\u0308"], ["ZOË"], {0: 0}, {}),
        (["Zoe"], ["Zoë"], {}, {}),
        (["╖", "à"], ["À"], {}, {1: {0}}),  # "À" in cp850, read as cp437
        (["Zoë", "Zoe\u0301"], ["Zoé"], {1: 0}, {}),
        (["1.11", "11.1"], ["111"], {}, {}),
        (["Ann", "ann"], ["ANN"], {}, {0: {0}, 1: {0}}),
        (["ANN"], ["Ann", "ann"], {}, {0: {0, 1}}),
        (["Ann", "ann"], ["Ann", "ANN"], {0: 0}, {1: {1}}),
        (["ann"], ["ann", "ann"], {}, {0: {0, 1}}),
        ([""], [""], {}, {}),
    ],
)
def test_ids_match_exactly_or_uniquely(left, right, pairs, ambiguous):
    actual = match_ids(left, right)
    assert (actual.pairs, actual.ambiguous) == (pairs, ambiguous)


@pytest.mark.parametrize(
    ("left", "right", "pairs"),
    [
        ("1 2 3", "2/1 3/2 9/3", {0: 0, 1: 1, 2: 2}),  # the second kind alone fits everyone
        ("1 2", "1/2 2/1", {}),
        ("1 2 8", "2/1 7/2", {}),
        ("ann bob", "ann/bob bob/cat", {}),
    ],
)
def test_kinds_of_id_that_overlap(left, right, pairs):
    people = [dict(zip("ab", word.split("/"), strict=True)) for word in right.split()]
    assert match_people([{"own": word} for word in left.split()], people).pairs == pairs


@pytest.fixture(scope="module")
def new_results(tmp_path_factory, sums_course):
    return lambda: Results(tmp_path_factory.mktemp("results"), sums_course)


# Few letters, so that names often differ only in case, form or punctuation.
PIECES = [*"aAbB07 .&'_-<:ßéöÖüİıΣς明李Жж\x1b\u202e", "e\u0301", "amp;", "ss", "11"]
NAMES = (
    st.lists(
        st.sampled_from(PIECES) | st.characters(categories=["L", "N", "P"]), min_size=1, max_size=3
    )
    .map("".join)
    .filter(lambda name: name == name.strip() and name.strip("-"))
)
FILE_NAMES = NAMES.filter(lambda name: not re.search(r"^\.|[/\\]|^[A-Za-z]:$", name))
SPELLINGS = st.sampled_from(
    [str, str, str, str.upper, str.lower, lambda name: unicodedata.normalize("NFD", name)]
)


def generate_spellings(names):
    """Generate lists of distinct ids, some of which are other spellings of each other."""
    spellings = st.lists(names, min_size=1, max_size=3).flatmap(
        lambda base_names: st.lists(
            st.tuples(st.sampled_from(base_names), SPELLINGS, st.integers(0, 1)), max_size=7
        )
    )
    return spellings.map(
        lambda text: list(dict.fromkeys("0" * (zeros * n.isdigit()) + f(n) for n, f, zeros in text))
    ).filter(lambda actual: len(actual) > 1)


def export_grades(results, to, book, *key):
    """Return the exported grades by student, or {} if the export is refused."""
    try:
        results.export(to, book, automatic_only=True)
    except GraderError as error:
        assert "can be matched" in str(error)
        return {}
    return {
        student: float(grade)
        for student, grade in results.read_exported_grades(*key).items()
        if grade
    }


@settings(max_examples=60)
@given(
    generate_spellings(FILE_NAMES), st.sampled_from(["utf-8", "cp437", "cp850", "gbk"]), st.data()
)
def test_random_names_in_a_zip_without_an_lms(new_results, names, code_page, data):
    names = [name for name in names if name.encode(code_page, "replace").decode(code_page) == name]
    assume(len(names) > 1 and not any(b"\\" in name.encode(code_page) for name in names))
    results = new_results()
    entries = {f"{name}/hw.py": build_script(n + 1) for n, name in enumerate(names)}
    results.run_batch(build_legacy_zip(code_page, entries))
    with zipfile.ZipFile(results.export("feedback") and results.exported) as archive:
        folded = {unicodedata.normalize("NFC", name).casefold() for name in archive.namelist()}
    assert len(folded) == len(names) and all(name.isprintable() for name in folded)

    listed = data.draw(st.lists(st.sampled_from(names), min_size=1, unique=True))
    book = build_canvas_gradebook(
        *(("A Name", 90_000 + names.index(name), name) for name in listed)
    )
    actual = export_grades(results, "canvas", book)
    assert all(grade == int(key) - 90_000 + 1 for key, grade in actual.items())
    if code_page == "utf-8" and "@" not in "".join(names):
        assert len(actual) == len(listed)


def sanitize_as_moodle(name):
    return re.sub(r"""[\x00-\x1f&<>"`|':\\/]""", "", name.replace("_", " "))


@settings(max_examples=60)
@given(generate_spellings(NAMES), st.permutations(range(1, 15)), st.booleans(), st.data())
def test_random_groups_on_moodle_with_overlapping_ids(
    new_results, groups, numbers, as_roster, data
):
    directories = [sanitize_as_moodle(html.escape(name, quote=False)) for name in groups]
    assume(not any(name.startswith(".") for name in directories))
    submitting = data.draw(st.sets(st.sampled_from(range(len(groups))), min_size=1))
    entries = {
        f"{directories[n]}_{n + 1}_assignsubmission_file/hw.py": build_script(n + 1)
        for n in submitting
    }
    listed_groups = data.draw(st.sets(st.sampled_from(range(len(groups))), min_size=1))
    team_of = {numbers[2 * n + k]: n for n in sorted(listed_groups) for k in (0, 1)}
    statuses = {True: "Submitted for grading", False: "No submission"}
    book = build_worksheet(
        *(
            build_participant(p, "A Name", groups[n], statuses[n in submitting])
            for p, n in team_of.items()
        )
    )
    results = new_results()
    try:
        results.run_batch(entries, roster=book if as_roster else None)
    except GraderError as error:
        assert "roster" in str(error)
        results.run_batch(entries)
    actual = export_grades(results, "moodle", book, "Identifier", "Grade")
    expected = {f"Participant {p}": n + 1 for p, n in team_of.items() if n in submitting}
    assert actual.items() <= expected.items()
    if len({name.strip() for name in directories} - {""}) == len(directories):
        assert actual == expected


@settings(max_examples=40)
@given(
    generate_spellings(NAMES),
    st.permutations(range(1, 15)),
    st.sampled_from(["", " 1", "_2", "_13"]),
)
def test_random_groups_on_canvas_with_overlapping_ids(new_results, groups, numbers, suffix):
    groups = [f"g{name}g{suffix}" for name in groups]
    team_of = {numbers[2 * n + k]: n for n in range(len(groups)) for k in (0, 1)}
    in_zip = [re.sub(r"\W", "", re.sub(r"_(\d+)_", r"\1", name).lower()) for name in groups]
    assume(not any(re.search(r"_\d+_", name) for name in in_zip))
    entries = {
        f"{name}_{numbers[2 * n]}_{9000 + n}_hw.py": build_script(n + 1)
        for n, name in enumerate(in_zip)
    }
    results = new_results()
    roster = format_csv(
        [["canvas_user_id", "group_name"], *((p, groups[n]) for p, n in team_of.items())]
    )
    results.run_batch(entries, roster)
    actual = export_grades(
        results, "canvas", build_canvas_gradebook(*(("A Name", p, "") for p in team_of))
    )
    expected = {str(p): n + 1 for p, n in team_of.items()}
    assert actual.items() <= expected.items() and len(actual) >= len(groups)


@given(generate_spellings(NAMES | st.sampled_from(["..\\..\\up", "con", "a" * 300, "."])))
def test_file_names_are_safe_and_distinct(ids):
    stems = make_file_stems(ids).values()
    assert len({unicodedata.normalize("NFC", stem.casefold()) for stem in stems}) == len(ids)
    for stem in stems:
        assert stem.isprintable() and len(stem.encode()) < 240 and stem.lower() != "con"
        assert not re.search(r'^\.|[/\\:*?"<>|]', stem)
