"""Writes and merges bundles: stores with one item of a class, for another TA to grade offline."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path

from msgspec.structs import replace

from grader.course.sheet import format_suggestion
from grader.gradebook.editing.answers import create_action
from grader.gradebook.publishing import publish_results
from grader.gradebook.records import (
    Action,
    AssignedVariant,
    CommentRevision,
    LatePolicy,
    RecordedValues,
    SheetItem,
    Student,
    SubmissionRecord,
    generate_id,
)
from grader.gradebook.rules.history import MERGE_ORIGIN, CommentHistory, GradeHistory
from grader.gradebook.rules.scores import (
    CommentBank,
    compute_final_score,
    describe_change,
    format_comment,
    is_same_grade,
)
from grader.gradebook.rules.three_way_merge import combine_heads
from grader.gradebook.storage.connection import open_store, resolve_store_path
from grader.gradebook.storage.store import Store
from grader.model.digests import compute_short_digest
from grader.model.errors import GraderError
from grader.render.phrases import format_count, format_score


def write_bundle(results_directory: Path, item_id: str, output_path: Path | None) -> Path:
    """Write a bundle of the reviewable answers to `item_id`, and return its path."""
    with open_store(results_directory) as store:
        setup = store.load_setup()
        if setup.pack:
            raise GraderError(
                f"{results_directory} is a pack already: make packs from the results."
            )
        if (item := setup.get_item(item_id)) is None:
            raise GraderError(
                f"These results have no item {item_id}.{_suggest_items(item_id, setup.items)}"
            )
        path = output_path or store.path.with_name(f"pack-{item_id}.sqlite")
        if path.exists():
            raise GraderError(
                f"{path} exists, and may hold grades: choose another name with --out."
            )
        temporary_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
        try:
            with open_store(temporary_path, create=True) as bundle:
                redacted_setup = replace(
                    setup,
                    seed=0,
                    unused={},
                    late_policy=LatePolicy(),
                    course_uri=None,
                    compare_with=[],
                    # A bundle needs to know only that each student has their own numbers.
                    manifest=[AssignedVariant(Student(""), "")] if setup.manifest else [],
                )
                bundle.save_setup(replace(redacted_setup, items=[item], pack=generate_id()))
                histories = store.load_item_histories(item_id)
                for number in store.load_reviewable_answers(item_id):
                    _copy_answer(store, bundle, number, item_id, setup.fingerprint)
                    for change in histories.get(number, GradeHistory()).changes:
                        bundle.append_change(number, item_id, change)
                _copy_comments(store, bundle, item_id)
            os.replace(temporary_path, path)
        finally:
            temporary_path.unlink(missing_ok=True)
    return path


def _suggest_items(name: str, items: list[SheetItem]) -> str:
    """Return a suggestion for the unknown item `name`, which may be the name of an exercise."""
    exercise_item_ids = [
        item.id for item in items if name in (item.exercise, item.id.split("_")[0])
    ]
    if exercise_item_ids:
        return f" Did you mean {' or '.join(exercise_item_ids)}?"
    return format_suggestion(name, [item.id for item in items])


def _copy_answer(
    store: Store, bundle: Store, submission_number: int, item_id: str, course_fingerprint: str
) -> None:
    """Copy one answer from `store` to `bundle`, without the seed or any other item."""
    record = store.load_submission(submission_number)
    stored = store.load_report(submission_number)
    written_answer = store.load_written_answer(submission_number, item_id)
    assert record and stored
    results = [
        store.attach_blobs(result, stored) for result in stored.report.items if result.id == item_id
    ]
    report = replace(stored.report, seed=0, notes=[], concerns=[], items=results)
    edits = {name: edit for name, edit in stored.edits.items() if name == item_id}
    stored = replace(
        stored,
        report=report,
        work={item_id: stored.work[item_id]},
        files="",
        edits=edits,
        values=RecordedValues(),
    )
    if written_answer:  # a written answer does not depend on the course's version
        stored = replace(stored, course=course_fingerprint)
    bundle.save_submission(submission_number, SubmissionRecord(record.id))
    bundle.save_report(
        submission_number,
        stored,
        {item_id: written_answer},
        {} if written_answer else store.load_sources(submission_number),
    )
    _copy_bookmark(store, submission_number, bundle, submission_number, item_id)


def _copy_bookmark(
    source: Store, source_number: int, target: Store, target_number: int, item_id: str
) -> None:
    if (page := source.load_bookmarks(source_number).get(item_id)) is not None:
        target.save_bookmark(target_number, item_id, page)


def _copy_comments(source: Store, target: Store, item_id: str) -> None:
    """Append to `target` the revisions of the item's reused comments that only `source` has."""
    ours = target.load_comment_histories()[item_id]
    for comment_id, theirs in source.load_comment_histories()[item_id].items():
        history = ours.get(comment_id, CommentHistory())
        known_ids = {revision.id for revision in history.revisions}
        for revision in theirs.revisions:
            if revision.id in known_ids:
                continue
            # Both stores may have created the same comment, by reusing the same typed text.
            existing_comments = [existing.comment for existing in history.revisions]
            is_base = revision.action.time is None  # from `_build_base_revision`
            if not (revision.parents or is_base) and revision.comment in existing_comments:
                continue
            replaced = [
                parent.comment for parent in theirs.revisions if parent.id in revision.parents
            ]
            equivalent_head_ids = [head.id for head in history.heads if head.comment in replaced]
            revision = replace(revision, parents=sorted({*revision.parents, *equivalent_head_ids}))
            target.append_revision(revision)
            history = CommentHistory([*history.revisions, revision])


def merge_bundle(results_directory: Path, bundle_path: Path) -> list[str]:
    """Merge the bundle at `bundle_path` into the results, and return a summary's lines.

    Both histories are kept. In a conflict our grade applies, flagged, until a reviewer chooses.
    """
    with (
        open_store(results_directory) as store,
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        # Open a copy, so that migration does not make the bundle unreadable to its reviewer's
        # release.
        copy_path = Path(
            shutil.copyfile(
                resolve_store_path(bundle_path), Path(temporary_directory, bundle_path.name)
            )
        )
        try:
            with open_store(copy_path) as bundle, store.open_transaction():
                bundle_setup = bundle.load_setup()
                if store.load_setup().pack:
                    raise GraderError(
                        f"{results_directory} is a pack itself: merge into the results."
                    )
                if not bundle_setup.pack or bundle_setup.identity != store.load_setup().identity:
                    raise GraderError(
                        f"{bundle_path} is not a pack of the results in {results_directory}."
                    )
                item = (
                    store.load_setup().get_item(bundle_setup.items[0].id) or bundle_setup.items[0]
                )
                previous_histories = store.load_item_histories(item.id)
                previous_bank = _load_comment_bank(store, item.id)
                _merge_comments(store, bundle, item.id)
                merged_count, conflicts = _merge_histories(store, bundle, item, bundle_setup.pack)
                comment_edits = _describe_comment_edits(
                    store, item, previous_bank, previous_histories
                )
        except GraderError as error:
            raise GraderError(str(error).replace(str(copy_path), str(bundle_path))) from error
        publish_results(store)
    lines = [f"Merged {format_count(merged_count, 'grade')} for {item.id}.", *comment_edits]
    if conflicts:
        lines += [
            f"{len(conflicts)} in conflict; choose in `grade review {results_directory}`:",
            *conflicts,
        ]
    return lines


def _load_comment_bank(store: Store, item_id: str) -> CommentBank:
    return {
        key: history.comment for key, history in store.load_comment_histories()[item_id].items()
    }


def _create_merge_action(store: Store, author: str) -> Action:
    return replace(create_action(store, author), pack=MERGE_ORIGIN)


def _merge_comments(store: Store, bundle: Store, item_id: str) -> None:
    """Copy the reused comments of `bundle`, and record when each edit took effect in `store`."""
    previous_bank = _load_comment_bank(store, item_id)
    _copy_comments(bundle, store, item_id)
    bundle_id, bundle_comments = bundle.load_setup().pack, bundle.load_comment_histories()[item_id]
    for comment_id, history in store.load_comment_histories()[item_id].items():
        head = history.applied_revisions[-1]
        parents = [head.id]
        if base := _build_base_revision(history, bundle_comments.get(comment_id), bundle_id):
            store.append_revision(base)
            parents.append(base.id)
        if base or history.comment != previous_bank.get(comment_id):
            action = _create_merge_action(store, head.action.author)
            store.append_revision(CommentRevision(generate_id(), action, parents, head.comment))


def _build_base_revision(
    ours: CommentHistory, theirs: CommentHistory | None, bundle_id: str
) -> CommentRevision | None:
    """Return a revision that records the comment as the bundle `bundle_id` received it.

    Return None if it is recorded already, or `ours` has no edit that the bundle did not see.
    """
    if theirs is None:
        return None
    received = [
        revision for revision in theirs.applied_revisions if revision.action.pack != bundle_id
    ]
    base = received[-1] if received else theirs.revisions[0]
    revision_id = compute_short_digest(bundle_id, base.comment.id)
    if any(revision.id == revision_id for revision in ours.revisions):
        return None
    seen_comments = [revision.comment for revision in theirs.revisions]
    if all(revision.comment in seen_comments for revision in ours.revisions):
        return None
    action = Action(revision_id, base.action.author, None, bundle_id)
    return CommentRevision(revision_id, action, [], base.comment)


def _describe_comment_edits(
    store: Store,
    item: SheetItem,
    previous_bank: CommentBank,
    previous_histories: dict[int, GradeHistory],
) -> list[str]:
    """Return lines that name each comment that differs from `previous_bank`, and who has it."""
    bank, records = _load_comment_bank(store, item.id), store.load_submissions()
    histories = store.load_item_histories(item.id)
    lines = []
    for comment_id, comment_history in store.load_comment_histories()[item.id].items():
        # A comment that was only typed here has its original text in its first revision.
        original = previous_bank.get(comment_id, comment_history.revisions[0].comment)
        old_label, new_label = (
            format_comment(original, item),
            format_comment(bank[comment_id], item),
        )
        if old_label == new_label:
            continue
        student_lines = []
        for number, record in records.items():
            manual_grade = histories.get(number, GradeHistory()).manual_grade
            if manual_grade and comment_id in manual_grade.reused:
                previous_grade = previous_histories.get(number, GradeHistory()).manual_grade
                old_score, new_score = (
                    format_score(compute_final_score(grade, item, comments)) or "no grade"
                    for grade, comments in ((previous_grade, previous_bank), (manual_grade, bank))
                )
                outcome = (
                    f"still {new_score}" if old_score == new_score else f"{old_score} → {new_score}"
                )
                student_lines.append(f"  {record.id}: {outcome}")
        author = comment_history.applied_revisions[-1].action.author
        lines += [
            f"{author} changed the comment “{old_label}” to “{new_label}”, "
            f"on {format_count(len(student_lines), 'answer')}{':' if student_lines else '.'}",
            *student_lines,
        ]
    return lines


def _merge_histories(
    store: Store, bundle: Store, item: SheetItem, bundle_id: str
) -> tuple[int, list[str]]:
    """Merge the grades of `item`. Return how many changed, and a line for each conflict."""
    numbers = {
        submission_id: number
        for number, record in store.load_submissions().items()
        for submission_id in (*record.former_ids, record.id)
    }
    bundle_records = bundle.load_submissions()
    ours = store.load_item_histories(item.id)
    comments = store.load_comment_histories()[item.id]
    comment_bank = _load_comment_bank(store, item.id)
    conflicts = [
        f"  the comment “{history.comment.text}”: edited on both sides"
        for history in comments.values()
        if history.conflicts
    ]
    merged_count = 0
    for bundle_number, theirs in bundle.load_item_histories(item.id).items():
        submission_id = bundle_records[bundle_number].id
        if submission_id not in numbers:
            raise GraderError(
                f"The pack has grades for {submission_id}, who is not in these results."
            )
        store_number = numbers[submission_id]
        before = ours.get(store_number, GradeHistory())
        incoming = before.find_incoming_changes(theirs, bundle_id)
        for change in incoming:
            store.append_change(store_number, item.id, change)
        after = GradeHistory([*before.changes, *incoming])
        if incoming:
            _copy_bookmark(bundle, bundle_number, store, store_number, item.id)
            action = _create_merge_action(store, incoming[-1].action.author)
            if combined := combine_heads(after, comment_bank, action):
                store.append_change(store_number, item.id, combined)
                after = GradeHistory([*after.changes, combined])
        if after.current and after.conflicts:  # including unresolved conflicts of an earlier merge
            descriptions = (
                describe_change(head, item, comment_bank)
                for head in (after.current, *after.conflicts)
            )
            conflicts.append(f"  {submission_id}: {', and '.join(descriptions)}")
        elif not is_same_grade(before.manual_grade, after.manual_grade):
            merged_count += 1
    return merged_count, conflicts
