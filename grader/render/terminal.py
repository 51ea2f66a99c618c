"""A report in a terminal. Everything is `Text`, so nothing is ever read as markup."""

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from grader.model.report import Report, Result
from grader.render import phrases

_STYLES = {"pass": "green", "partial": "yellow", "pending": "cyan", "missing": "dim"}


def create_console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_renderable(renderable: RenderableType, target: Console | None = None) -> None:
    """Print without the padding that tables add to the right of each line."""
    target = target or create_console()
    for segments in target.render_lines(renderable, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        target.print(line, soft_wrap=True)


def render_text(content: str, style: str = "") -> Text:
    return Text(phrases.escape_unprintable(content), style, overflow="fold")


def render_labelled_rows(rows: list[tuple[str, str]], indent: int = 2) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, content in rows:
        grid.add_row(render_text(label), render_text(content))
    return Padding(grid, (0, 0, 0, indent))


def render_feedback(report: Report) -> RenderableType:
    return Group(*_iter_feedback_blocks(report))


def _iter_feedback_blocks(report: Report) -> Iterator[RenderableType]:
    listed = [result for result in report.items if not phrases.is_collapsed(result)]
    width = max((len(result.id) for result in listed), default=0)
    for result in listed:
        yield _render_result_line(result, width)
    if folded := [result.id for result in phrases.list_collapsed(report)]:
        more = f" and {len(folded) - 3} more" if len(folded) > 3 else ""
        yield render_text(f"Not answered: {', '.join(folded[:3])}{more}", "dim")
    for result in filter(phrases.needs_explanation, listed):
        yield Text()
        yield render_text(f"{result.id} (exercise {result.exercise})", "bold")
        yield Padding(render_text(result.message), (0, 0, 0, 2))
        if rows := phrases.list_details(result):
            yield render_labelled_rows(rows)
    notes = [
        *report.notes,
        *phrases.describe_held_back(report),
        *phrases.describe_skipped_statements(report),
    ]
    if not report.confined:
        notes.append(phrases.UNSANDBOXED_NOTE)
    if notes:
        yield Text("\nNotes", "bold")
        yield render_labelled_rows([("-", note) for note in notes])
    yield render_text(f"\n{report.sheet}: {phrases.format_score_line(report)}", "bold")


def _render_result_line(result: Result, width: int) -> Text:
    line = render_text(f"{result.status:<8}", _STYLES.get(result.status, "red"))
    remark = result.reason or result.mistake or result.diagnosis or ""
    rest = (
        f"{result.exercise:>3}  {result.id:<{width}}  {phrases.format_points(result):>6}  {remark}"
    )
    return Text.assemble(line, render_text(rest))


def render_changes(before: Report, after: Report) -> RenderableType:
    """Return the items whose status or score differs between `before` and `after`."""
    earlier = {result.id: result for result in before.items}
    rows = []
    for new in after.items:
        old = earlier.get(new.id)
        if old and (old.status, old.score) != (new.status, new.score):
            change = (
                f"{old.status} {phrases.format_points(old)} -> "
                f"{new.status} {phrases.format_points(new)}"
            )
            rows.append((new.id, change))
    return (
        Group(Text("Changed", "bold"), render_labelled_rows(rows))
        if rows
        else Text("No grade changed.")
    )
