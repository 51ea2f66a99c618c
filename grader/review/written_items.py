"""The page on which a reviewer grades one written item across the class."""

from collections import Counter
from typing import Any

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from grader.gradebook.editing.answers import GradedAnswer, load_answer, load_answers
from grader.gradebook.editing.comment_bank import compute_comment_version, list_available_comments
from grader.gradebook.records import SheetItem, StoredReport, VariantTexts
from grader.gradebook.rules.scores import compute_score, format_comment, is_same_grade
from grader.gradebook.storage.store import Store
from grader.model.digests import compute_short_digest
from grader.model.grouping import group_pairs
from grader.render import phrases
from grader.render.markdown import render_markdown
from grader.review.answer_diff import build_answer_diff
from grader.review.attachments import build_attachment_urls
from grader.review.context import (
    anonymize_paths,
    build_targets,
    get_item_or_404,
    get_session,
    get_submission_or_404,
    open_session_store,
)
from grader.review.ordering import order_by_similarity
from grader.review.previews import build_preview, build_search_text, remove_embedded_images
from grader.review.progress import ReviewProgress

blueprint = Blueprint("written_items", __name__)


def build_item_url(item: SheetItem) -> str:
    return url_for(
        "written_items.show_item" if item.is_written else "groups.show_groups", item=item.id
    )


@blueprint.app_template_global()
def render_written_answer(text: str) -> str:
    """Render `text` as HTML without its embedded images, which are shown below it."""
    return render_markdown(remove_embedded_images(text), by_student=True)


blueprint.add_app_template_global(build_item_url)


@blueprint.get("/mark/<item>")
def show_item(item: str) -> ResponseReturnValue:
    with open_session_store() as store:
        sheet_item = get_item_or_404(store, item)
        if not sheet_item.is_written:
            return redirect(build_item_url(sheet_item))
        progress = ReviewProgress.from_store(store)
        texts = store.load_answer_texts(item)
        fingerprints = store.load_reviewable_answers(item)
        numbers = progress.states[item].keys()
        order = [number for number in order_by_similarity(texts, fingerprints) if number in numbers]
        order += sorted(numbers - texts.keys(), key=get_session().get_pseudonym)
        records = progress.overview.submissions
        rows = [
            (
                number,
                get_session().format_label(number, records[number]),
                build_preview(texts.get(number, ""))
                or _describe_textless_answer(store, number, sheet_item),
                build_search_text(texts.get(number, "")),
            )
            for number in order
        ]
        state = _build_item_state(store, sheet_item, progress)
    return render_template(
        "written_item.html",
        item=sheet_item,
        rows=rows,
        state=state,
        rubric_digest=_hash_rubric(sheet_item),
        has_own_numbers=bool(progress.overview.setup.manifest),
    )


def _describe_textless_answer(store: Store, submission_number: int, item: SheetItem) -> str:
    if store.load_written_answer(submission_number, item.id).attachments:
        return "(a picture or a file)"
    answer = load_answers(store, submission_number, [item]).get(item.id)
    return "(could not be read)" if answer and answer.result.is_blocked else "(no answer)"


def _hash_rubric(item: SheetItem) -> str:
    return compute_short_digest(item.points, item.criteria)


@blueprint.get("/mark/<item>/state")
def get_item_state(item: str) -> dict[str, Any]:
    with open_session_store() as store:
        return _build_item_state(
            store, get_item_or_404(store, item), ReviewProgress.from_store(store)
        )


def _build_item_state(store: Store, item: SheetItem, progress: ReviewProgress) -> dict[str, Any]:
    """Return the item-wide data that the page shows, and fetches again after each change."""
    answers = {
        number: (state, phrases.format_score(progress.overview.grades[number].cells[item.id].score))
        for number, state in progress.states[item.id].items()
    }
    next_item = progress.overview.setup.get_item(progress.find_next_item(item.id) or "")
    return {
        "answers": answers,
        "comments": _serialize_comments(store, item),
        "next_url": build_item_url(next_item) if next_item else url_for("overview.show_overview"),
    }


def _serialize_comments(store: Store, item: SheetItem) -> list[dict[str, Any]]:
    """Return the comments that are available for `item` as JSON objects, most used first."""
    histories = store.load_comment_histories()[item.id]
    grades_by_number = {
        number: grade_history.manual_grade
        for number, grade_history in store.load_item_histories(item.id).items()
        if grade_history.manual_grade
    }
    manual_grades = grades_by_number.values()
    numbers_by_text = group_pairs(
        (grade.comment, number) for number, grade in grades_by_number.items()
    )
    reference_counts = Counter(
        comment_id for manual_grade in manual_grades for comment_id in manual_grade.reused
    )
    entries: list[dict[str, Any]] = []
    for comment_id, comment in list_available_comments(store, item.id).items():
        typed_on = numbers_by_text.get(comment.text, [])
        if comment.is_withdrawn and not (reference_counts[comment_id] or typed_on):
            continue
        history = histories.get(comment_id)
        conflicts = [
            f"{revision.action.author} made it “{format_comment(revision.comment, item)}”."
            for revision in (history.conflicts if history else [])
        ]
        entries.append(
            {
                "key": comment_id,
                "text": comment.text,
                "label": format_comment(comment, item),
                "deduction": phrases.format_number(comment.deduction * item.points),
                "use_count": reference_counts[comment_id]
                + (0 if comment.deduction else len(typed_on)),
                "typed_on": typed_on,
                "is_hidden": comment.is_withdrawn,
                "conflicts": " ".join(conflicts),
                "version": compute_comment_version(comment, history),
            }
        )
    return sorted(entries, key=lambda entry: (entry["is_hidden"], -entry["use_count"]))


def _find_identical_answers(
    store: Store, submission_number: int, answer: GradedAnswer
) -> dict[int, GradedAnswer]:
    """Return the other submissions' answers that equal `answer` and have the same manual grade."""
    item = answer.item
    if answer.result.reason != "written" or answer.history.conflicts:
        return {}
    setup = store.load_setup()

    def load_question(number: int) -> SheetItem | None:
        """The same words may be right on one variant, and wrong on another."""
        stored = store.load_report(number) if setup.manifest else None
        return setup.apply_variant(stored).get_item(item.id)

    identical = {}
    for other_number, fingerprint in store.load_reviewable_answers(item.id).items():
        if other_number != submission_number and fingerprint == answer.result.answer_fingerprint:
            other_answer = load_answers(store, other_number, [item])[item.id]
            if (
                is_same_grade(other_answer.history.manual_grade, answer.history.manual_grade)
                and not other_answer.history.conflicts
                and load_question(other_number) == load_question(submission_number)
            ):
                identical[other_number] = other_answer
    return identical


def _find_start_page(store: Store, submission_number: int, item_id: str) -> int:
    """Return the bookmarked PDF page of `item_id`, or else of the nearest earlier item."""
    bookmarks = store.load_bookmarks(submission_number)
    page = 0
    for sheet_item in store.load_setup().items:
        page = bookmarks.get(sheet_item.id, page)
        if sheet_item.id == item_id:
            break
    return page


@blueprint.get("/mark/<item>/<int:number>")
def get_answer(item: str, number: int) -> dict[str, Any]:
    """Return one submission's answer to `item`, with its manual grade, as JSON for the page."""
    with open_session_store() as store:
        label = get_session().format_label(number, get_submission_or_404(store, number))
        answer = load_answer(store, number, get_item_or_404(store, item))
        written_answer = store.load_written_answer(number, item)
        page = _find_start_page(store, number, item)
        stored = store.load_report(number)
        answer_diff = build_answer_diff(store, number, answer, written_answer.text)
        identical_answers = {number: answer} | _find_identical_answers(store, number, answer)
        notice = anonymize_paths(
            get_reviewer_notice(answer), get_session().build_file_labels(store, number)
        )
    attachment_urls = build_attachment_urls(written_answer)
    manual_grade = answer.history.manual_grade
    selected_criteria = manual_grade.ticked if manual_grade else []
    return {
        "label": label,
        "rubric_digest": _hash_rubric(answer.item),
        "student_url": url_for("student.show_submission", number=number, _anchor=item),
        "targets": build_targets(identical_answers.items()),
        "answer_digest": answer.digests.answer,
        "text": written_answer.text,
        "html": render_written_answer(written_answer.text),
        "notices": render_template(
            "notices.html", answer=answer, notice=notice, answer_diff=answer_diff
        )
        + _render_variant_texts(stored, answer.item),
        "history": render_template("history.html", answer=answer),
        "figures": attachment_urls.figures,
        "pages": attachment_urls.pages,
        "downloads": attachment_urls.downloads,
        "sources": attachment_urls.sources,
        "page": page,
        "selected_criteria": [
            index
            for index, criterion in enumerate(answer.item.criteria)
            if criterion.id in selected_criteria
        ],
        "score": phrases.format_score(answer.score),
        "deduction_note": _describe_deductions(answer),
        "author": f"by {answer.history.current.author}"
        if manual_grade and answer.history.current
        else "",
        "comment": manual_grade.comment if manual_grade else "",
        "group_comment": manual_grade.group_comment if manual_grade else "",
        "reused": manual_grade.reused if manual_grade else [],
        "conflict_id": next((conflict.id for conflict in answer.history.conflicts), ""),
        "is_flagged": bool(answer.flag),
    }


def _describe_deductions(answer: GradedAnswer) -> str:
    """Return the note beside the score of `answer`, or "" if it has no deduction."""
    manual_grade = answer.history.manual_grade
    if not manual_grade or not any(
        answer.comment_bank[key].deduction for key in manual_grade.reused
    ):
        return ""
    score = compute_score(manual_grade, answer.item)
    if score is None:
        return "the deduction waits for a grade"
    return f"{phrases.format_number(score)} before deductions"


def _render_variant_texts(stored: StoredReport | None, item: SheetItem) -> str:
    """Return the question and the model answer for the student's own numbers, if they differ."""
    texts = stored.variant_texts if stored else VariantTexts()
    own = next((other for other in texts.items if other.id == item.id), None)
    exercises = [exercise for exercise in texts.exercises if exercise.number == item.exercise]
    return render_template("variant.html", item=own, exercises=exercises) if own else ""


def get_reviewer_notice(answer: GradedAnswer) -> str:
    """Return what a reviewer must know before reading `answer`, or "" if there is nothing."""
    result = answer.result
    if result.is_unlabelled:
        return (
            "Nothing is labelled as this answer. The text below may be it, or may be about "
            "something else: the student's page has the whole notebook."
        )
    if result.status == "missing" and answer.history.changes:
        return "The latest submission has no answer to this item."
    return result.message if result.is_blocked else ""


@blueprint.post("/mark/<item>/<int:number>/page/<int:page>")
def save_bookmark(item: str, number: int, page: int) -> dict[str, Any]:
    with open_session_store() as store:
        get_submission_or_404(store, number)
        store.save_bookmark(number, get_item_or_404(store, item).id, page)
    return {}
