"""A download of only the late work."""

from support.results import build_script


def list_noted_students(results):
    notes = results.read_column("notes")
    return [student for student in notes if "Not in the latest download" in notes[student]]


def test_only_a_full_download_notes_who_is_missing_from_it(results):
    def run_batch(students):
        results.run_batch({f"{student}.py": build_script(7) for student in students})

    run_batch("abcd")
    run_batch("ae")
    assert list_noted_students(results) == []
    run_batch("abce")
    assert list_noted_students(results) == ["d"]
    run_batch("af")
    assert list_noted_students(results) == ["d"]
