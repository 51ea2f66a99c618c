"""The overview page, which shows the remaining work and links to every other page."""

from typing import Any

from flask import Blueprint, Response, render_template

from grader.gradebook.storage.store import Store
from grader.render import html
from grader.review.context import get_session, open_session_store
from grader.review.progress import ReviewProgress

blueprint = Blueprint("overview", __name__)


@blueprint.get("/report.css")
def serve_stylesheet() -> Response:
    return Response(html.render_template("style.css"), mimetype="text/css")


@blueprint.get("/")
def show_overview() -> str:
    with open_session_store() as store:
        progress = ReviewProgress.from_store(store)
        pair_count = len(store.load_similar_pairs())
        wrong_answers = _exclude_unreadable(store, progress)
    records, grades = progress.overview.submissions, progress.overview.grades
    session = get_session()
    numbers = list(records) if session.shows_names else sorted(records, key=session.get_pseudonym)
    numbers.sort(key=lambda number: not grades[number].concerns)
    rows = [
        (number, session.format_label(number, records[number]), grades[number])
        for number in numbers
    ]
    items = progress.overview.setup.items
    items_with_wrong_answers = [
        item for item in items if not item.is_written and wrong_answers.states[item.id]
    ]
    return render_template(
        "overview.html",
        progress=progress,
        wrong_answers=wrong_answers,
        rows=rows,
        pair_count=pair_count,
        items_with_wrong_answers=items_with_wrong_answers,
    )


def _exclude_unreadable(store: Store, progress: ReviewProgress) -> ReviewProgress:
    """Return `progress` without the unreadable submissions, which have one cause for all items."""
    candidates = set(progress.overview.grades).intersection(*progress.states.values())
    unreadable = {
        number
        for number in candidates
        if (stored := store.load_report(number)) and stored.report.unreadable
    }
    states = {
        item_id: {number: state for number, state in states.items() if number not in unreadable}
        for item_id, states in progress.states.items()
    }
    return ReviewProgress(progress.overview, states)


@blueprint.post("/names")
def toggle_names() -> dict[str, Any]:
    get_session().shows_names = not get_session().shows_names
    return {}
