"""Leaves a zero pending where it may come from a wrong upload or from a file that was not read."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterator
from importlib.util import find_spec

from msgspec.structs import replace

from grader.analysis.codebase import Codebase
from grader.course.items import Item
from grader.course.loader import Course
from grader.course.packages import find_package
from grader.course.sheet import Sheet
from grader.files.archives import has_suffix, is_notebook_json
from grader.judge.results import build_pending_result
from grader.model.report import Report, Result
from grader.model.submission import Submission, list_module_names
from grader.submission.written.answers import extract_file_text, is_written_file

MAX_STAFF_WARNINGS = 3
# Data, project configuration and build products. Any other kind of file may hold answers.
_SUPPORT_FILE = re.compile(
    r""".*\.(
        csv|tsv|dat|data|json|jsonl|xlsx?|np[yz]|mat|parquet|feather|h5|hdf5|pkl|pickle|joblib|pth?
        | toml|ya?ml|cfg|ini|lock|whl|pyc|sh|bat|log|aux|out|toc|bib|bbl|blg|cls|sty|fls|synctex
        | fdb_latexmk|eps|fig|mp4|sav|tmp|identifier
    )(\.(gz|bz2|xz))? | (.*/)?(makefile|dockerfile|licen[cs]e|readme)""",
    re.IGNORECASE | re.VERBOSE,
)
_NOTEBOOK_LINK = re.compile(rb"https://colab\.research\.google\.com/drive/")
_STAR_IMPORT = re.compile(r"^from (\w{1,80})[\w.]* import \*", re.MULTILINE)
_COPY_SUFFIXES = ".html", ".htm", ".bak", ".orig", "~"


def defer_uncertain_zeros(
    report: Report, code: Codebase, submission: Submission, sheet: Sheet, course: Course
) -> Report:
    """Return `report` with a result pending wherever the upload may explain its lost points."""
    answered, automatic = submission.answered_items, report.automatic_results
    is_other_work = not submission.is_from_starter and (
        2 * sum(result.lost_points for result in automatic) > len(automatic)
    )
    tasks = sheet.notebook.tasks_by_id if sheet.notebook else {}
    deferred: set[str] = set()
    other_sheet = None if sheet.notebook and answered else _find_other_sheet(code, sheet, course)
    no_answer_cause = _describe_absence(report, code, answered, sheet)
    has_lost_points = any(result.lost_points for result in report.items)
    unread = dict(_find_unread_files(code, sheet, course)) if has_lost_points else {}

    def find_cause(result: Result) -> str:
        if other_sheet:
            return f"the upload holds answers to {other_sheet.name}, not to {sheet.name}."
        if is_other_work and not no_answer_cause:
            return (
                f"the upload is not {sheet.name}'s starter, and fails most; it may be other work."
            )
        for source in tasks[result.id].sources if tasks else ():
            if source in deferred:
                return f"it depends on {source}, which is not graded either."
        for path, cause in unread.items():
            may_replace = path in code.read_errors and result.id in code.find_mentioned_items(path)
            if result.status == "missing" or may_replace:
                return cause
        if result.status != "missing":
            return ""
        return no_answer_cause or _describe_misplaced_code(sheet.items[result.id], code, sheet)

    results = list(report.items)
    for index, result in enumerate(results):
        if result.lost_points and (cause := find_cause(result)):
            deferred.add(result.id)
            item = sheet.items[result.id]
            results[index] = build_pending_result(
                item, "environment", f"Not graded: {cause}", cause
            )
    reported = {*report.concerns, *(result.cause for result in results)}
    unmentioned = [cause for cause in unread.values() if cause not in reported]
    return replace(
        report, items=results, concerns=[*report.concerns, *unmentioned[:MAX_STAFF_WARNINGS]]
    )


def _find_other_sheet(code: Codebase, sheet: Sheet, course: Course) -> Sheet | None:
    """Return a sheet that has every answered item of `sheet`, and more. Names can be shared."""
    answered = code.answered_items & sheet.answer_names
    candidates = course.sheets.values()
    return next(
        (
            candidate
            for candidate in candidates
            if answered < code.answered_items & candidate.answer_names
        ),
        None,
    )


def _describe_absence(
    report: Report, code: Codebase, answered: Collection[str], sheet: Sheet
) -> str:
    """Return a cause if no automatic item is answered, as in a starter or a printout."""
    automatic = {name for name, item in sheet.items.items() if item.is_automatic}
    relevant = report.automatic_results if automatic else report.items
    # A notebook's tests may give points to a blank answer.
    has_work = any(r.status != "missing" and r.kind != "tests" for r in relevant)
    if has_work or not automatic.isdisjoint(answered):
        return ""
    if not code.documents:
        return "the upload has no .py or .ipynb file."
    return f"the uploaded code answers no item of {sheet.name}; it may be the wrong file."


def _find_unread_files(code: Codebase, sheet: Sheet, course: Course) -> Iterator[tuple[str, str]]:
    """Yield the path of each file that neither the grader nor a reviewer reads, and the cause."""
    yield from ((path, str(error)) for path, error in code.read_errors.items())
    for path, file in code.files.items():
        if not file.data and has_suffix(path, ".py") and not path.endswith("__init__.py"):
            yield path, f"{path} is empty."
        elif has_suffix(path, ".txt", ".html") and _NOTEBOOK_LINK.search(file.data):
            yield path, f"{path} has a link to a notebook, which was not read."
    source = "\n".join(text for file in code.documents.values() for text in file.sources.values())
    local_modules = list_module_names(code.files | sheet.staged_files)
    for module in _STAR_IMPORT.findall(source):
        is_known = module in local_modules or find_package(module, course.packages)
        # `find_spec` raises for a loaded module that has no spec, such as `__main__`.
        if not (is_known or module in sys.modules or find_spec(module)):
            yield module, f"the code imports everything from {module}, which was not uploaded."
    code_stems = {_strip_suffixes(path) for path in code.documents}
    # By content, because a Canvas download has a data file under two names.
    data_contents = {*course.figures, *sheet.data_files.values()} | {
        file.data
        for path, file in code.files.items()
        if re.search(rf"""["'/ ]{re.escape(posixpath.basename(path))}["'\s]""", f"{source}\n")
    }
    for path, file in code.files.items():
        if path in code.documents or path in code.read_errors or not file.data:
            continue
        is_copy = has_suffix(path, *_COPY_SUFFIXES) and _strip_suffixes(path) in code_stems
        if is_copy or file.data in data_contents:
            continue
        if can_hold_code(path, sheet.items) or is_notebook_json(file.data):
            yield path, f"{path} may hold answers, and was not read."


def can_hold_code(path: str, item_names: Collection[str] = ()) -> bool:
    """Whether `path` is neither a written answer nor a support file: code, an archive, a link."""
    return not (is_written_file(path, item_names) or _SUPPORT_FILE.fullmatch(path))


def _strip_suffixes(path: str) -> str:
    return posixpath.basename(path).partition(".")[0].casefold()


def _describe_misplaced_code(item: Item, code: Codebase, sheet: Sheet) -> str:
    """Return a cause if a text file defines `item`, as when code is pasted into a text box."""
    names = item.answer_names or (item.id,)
    pattern = "|".join(map(re.escape, names))
    definition = re.compile(rf"^[^\S\n]*((def|class) +({pattern})\b|({pattern}) *=)", re.MULTILINE)
    for path, file in code.files.items():
        may_define = is_written_file(path) and any(name.encode() in file.data for name in names)
        if may_define and definition.search(extract_file_text(path, file.data)):
            return f"it is defined in {path}, which is not run."
    given = {cell.starter for cell in sheet.notebook.cells} if sheet.notebook else ()
    for path, document in code.documents.items():
        prose = (b.text for b in document.blocks if b.kind == "prose" and b.text not in given)
        if not document.is_script and any(map(definition.search, prose)):
            return f"it is defined in a Markdown or raw cell of {path}, which is not run."
    return ""
