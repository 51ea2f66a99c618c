"""`grade batch`: ingests a download, grades what has changed, and saves results incrementally."""

import secrets
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from rich.progress import MofNCompleteColumn, Progress

from grader.answer_key.sheet_key import SheetKey
from grader.batch.courses import read_stored_setup, to_course_uri
from grader.batch.digests import reuse_graded_digests
from grader.batch.dispatch import BatchGrader
from grader.batch.earlier_results import (
    EarlierResults,
    open_earlier_results,
    require_comparable,
    resolve_earlier_locations,
)
from grader.batch.ingestion import (
    COMMIT_INTERVAL_SECONDS,
    DownloadReader,
    ingest_download,
    merge_download,
)
from grader.batch.progress import finish_batch, finish_ingestion, start_batch
from grader.batch.regrades import find_grade_changes
from grader.batch.scheduler import require_private_scheduler
from grader.batch.similarity import update_similar_pairs
from grader.batch.summary import render_summary, render_warnings
from grader.batch.withdrawn import defer_withdrawn_answers
from grader.batch.worker import GradedSubmission
from grader.course.items import Item
from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.gradebook.publishing import publish_feedback, publish_results
from grader.gradebook.records import (
    Setup,
    SheetItem,
    StoredReport,
    Student,
    VariantTexts,
    generate_id,
)
from grader.gradebook.roster.manifest import assign_variants, read_manifest
from grader.gradebook.roster.parsing import read_roster
from grader.gradebook.rules.answer_digests import compute_answer_digests
from grader.gradebook.rules.rubrics import assign_criterion_ids
from grader.gradebook.storage.connection import (
    STORE_FILE_NAME,
    lock_results,
    open_store,
)
from grader.gradebook.storage.store import Store
from grader.judge.variants import UNASSIGNED
from grader.lms.download import Download, read_download
from grader.model.digests import compute_short_digest
from grader.model.errors import GraderError
from grader.model.limits import Limits
from grader.pipeline import open_codebase
from grader.render import terminal
from grader.render.figures import load_exercise_texts

SEED_BITS = 63  # the most that --seed takes; a case in the feedback can confirm a guess
SHEET_SAMPLE_SIZE = 24  # submissions read at a time to infer the sheet


@dataclass(frozen=True)
class BatchOptions:
    """The options of `grade batch`."""

    source: Path
    output_directory: Path
    sheet: str | None = None
    only: tuple[str, ...] | None = None  # None for the last run's choice; empty for every item
    jobs: int | None = None
    roster: Path | None = None
    seed: int | None = None
    scheduler: str | None = None
    sandbox: bool = True
    run_all: bool = False
    allow_insecure_scheduler: bool = False
    variant: str | None = None  # this and the manifest are None for the last run's choice
    manifest: Path | None = None
    compare_with: tuple[Path, ...] | None = None  # None for the last run's choice


def run_batch(course: Course, options: BatchOptions) -> None:
    """Ingest `options.source`, grade what has changed, publish the results and print a summary."""
    course.require_solutions("Grading a class")
    if options.scheduler and not options.allow_insecure_scheduler:
        require_private_scheduler(options.scheduler)
    output_directory = options.output_directory
    reader = DownloadReader(options.source)
    if output_directory.resolve() == reader.path.resolve():
        raise GraderError(
            "--out is the directory of submissions itself: give the results their own."
        )
    earlier_locations = resolve_earlier_locations(
        options.compare_with, read_stored_setup(output_directory)
    )
    with open_earlier_results(earlier_locations, output_directory) as earlier_classes:
        _process_download(course, options, reader, earlier_classes)


def _process_download(
    course: Course,
    options: BatchOptions,
    reader: DownloadReader,
    earlier_classes: list[EarlierResults],
) -> None:
    output_directory = options.output_directory
    earlier_locations = [earlier.location for earlier in earlier_classes]
    roster = read_roster(options.roster) if options.roster else None
    excluded_paths = [output_directory.resolve(), *earlier_locations, *course.secret_paths]
    download = read_download(
        reader.path, excluded_paths, _collect_known_ids(output_directory, roster), course.sheets
    )
    output_directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (
        lock_results(output_directory),
        open_store(output_directory / STORE_FILE_NAME, create=True) as store,
    ):
        stored_setup = store.find_setup()
        setup = _build_setup(course, options, download, reader, stored_setup)
        if stored_setup and stored_setup.sheet != setup.sheet and store.load_submissions():
            raise GraderError(
                f"{output_directory} holds results for {stored_setup.sheet}: choose another --out."
            )
        require_comparable(earlier_classes, setup)
        setup = replace(setup, compare_with=[location.as_uri() for location in earlier_locations])
        records, absent = merge_download(store, download, roster)
        start_batch(store, options.source, records)
        store.save_setup(setup)
        store.save_roster(
            store.load_roster() if roster is None else roster, [student for student, _ in absent]
        )
        sheet = course.get_sheet(setup.sheet)
        read_files = partial(reader.read_files, limits=sheet.limits)
        ingest_download(store, records, download, reader.path, read_files)
        finish_ingestion(store, records)
        graded_count, defects = _grade_changed_submissions(course, options, store, setup)
        update_similar_pairs(store, sheet, earlier_classes)
        overview = publish_results(store)
        similar_pair_count = len(store.load_similar_pairs())
        changes = find_grade_changes(store, overview)
        progress = finish_batch(store)
    terminal.print_renderable(
        render_summary(
            course,
            overview,
            stored_setup or setup,
            graded_count,
            absent,
            download.receipts,
            similar_pair_count,
            output_directory,
        )
    )
    terminal.print_renderable(render_warnings(overview, changes, progress, defects))


def _collect_known_ids(output_directory: Path, roster: list[Student] | None) -> set[str]:
    """Return the ids of the stored submissions, and the roster's student ids and group names."""
    known_ids = set()
    if (output_directory / STORE_FILE_NAME).exists():
        with (
            lock_results(output_directory),
            open_store(output_directory / STORE_FILE_NAME, create=True) as store,
        ):
            known_ids = {record.id for record in store.load_submissions().values()}
            roster = roster or store.load_roster()
    return known_ids.union(*([*student.ids.values(), student.group] for student in roster or []))


def _infer_class_sheet(
    course: Course, only: tuple[str, ...], download: Download, reader: DownloadReader
) -> Sheet:
    """Return the sheet that a sample of the submissions in `download` answers."""
    if len(course.sheets) == 1:
        return next(iter(course.sheets.values()))
    answered: Counter[str] = Counter()
    step = 1 + len(download.submissions) // SHEET_SAMPLE_SIZE
    for offset in range(step):
        for submission in download.submissions[offset::step]:
            if isinstance(files := reader.read_files(submission, Limits()), dict):
                answered.update(open_codebase(files, course).answered_items)
        if answered:
            break
    return course.infer_sheet(list(answered.elements()), (), only)


def _build_sheet_item(course: Course, item: Item, stored_item: SheetItem | None) -> SheetItem:
    """Return the stored form of `item`, whose criteria keep their ids from `stored_item`."""
    sheet_item = SheetItem(
        item.id, item.exercise, item.kind, item.points, item.prompt, extra_credit=item.extra_credit
    )
    if item.is_automatic:
        return sheet_item
    rubric = course.load_solution(item)
    criteria = assign_criterion_ids(rubric.criteria, stored_item.criteria if stored_item else ())
    return replace(sheet_item, model_answer=rubric.model_answer, criteria=criteria)


def _resolve_selection(
    sheet: Sheet, only: tuple[str, ...] | None, stored_setup: Setup | None
) -> list[str]:
    """Return the item selection: `only` if given, or else the last run's. [] selects every item."""
    if only is not None or stored_setup is None or stored_setup.sheet != sheet.name:
        return list(only or ())
    if stored_setup.only is not None:
        return stored_setup.only
    graded_ids = [item.id for item in stored_setup.items if item.id in sheet.items]
    return graded_ids if len(graded_ids) < len(sheet.items) else []


def _build_setup(
    course: Course,
    options: BatchOptions,
    download: Download,
    reader: DownloadReader,
    stored_setup: Setup | None,
) -> Setup:
    """Return this run's setup, which keeps the id, seed and late policy of `stored_setup`."""
    if options.sheet:
        sheet = course.get_sheet(options.sheet)
    elif stored_setup:
        sheet = course.get_sheet(stored_setup.sheet)
    else:
        sheet = _infer_class_sheet(course, options.only or (), download, reader)
    setup = stored_setup or Setup(generate_id(), "", "", secrets.randbits(SEED_BITS), [])
    fingerprint = course.compute_fingerprint(sheet)
    if options.variant or options.manifest:
        manifest = read_manifest(options.manifest) if options.manifest else []
        if options.variant != setup.variant:
            setup = replace(setup, fingerprint="")  # the stored rubrics have other numbers
        setup = replace(setup, variant=options.variant or "", manifest=manifest)
    if setup.variant or setup.manifest:
        key = SheetKey(course, sheet, setup.seed, limits_memory=False)
        variant_key = key.get_variant(setup.variant or setup.manifest[0].variant)  # or refuse
        course, sheet = (
            (variant_key.course, variant_key.sheet) if setup.variant else (course, sheet)
        )
    only = _resolve_selection(sheet, options.only, stored_setup)
    items = []
    for item in sheet.select_items(only):
        stored = setup.get_item(item.id)
        # Stored rubrics are reused, since importing the solutions would slow an idle regrade.
        is_current = setup.fingerprint == fingerprint and not item.is_automatic
        items.append(stored if stored and is_current else _build_sheet_item(course, item, stored))
    return replace(
        setup,
        sheet=sheet.name,
        title=sheet.title,
        seed=setup.seed if options.seed is None else options.seed,
        items=items,
        exercises=load_exercise_texts(sheet),
        fingerprint=fingerprint,
        only=only,
        unused=download.unused,
        course_uri=to_course_uri(course),
    )


def _assign_variants(store: Store, setup: Setup) -> dict[int, str]:
    records = store.load_submissions()
    if not setup.manifest:
        return dict.fromkeys(records, setup.variant)
    return {n: name or UNASSIGNED for n, name in assign_variants(records, setup.manifest).items()}


def _list_reassigned(store: Store, variants: dict[int, str]) -> list[int]:
    """Return the numbers of the submissions that were graded on another variant."""
    reports = ((number, store.load_report(number)) for number in variants)
    return [
        n
        for n, stored in reports
        if stored and stored.files and stored.assigned_variant != variants[n]
    ]


def _grade_changed_submissions(
    course: Course, options: BatchOptions, store: Store, setup: Setup
) -> tuple[int, dict[str, str]]:
    """Grade every stored submission that is out of date, even if it is not in this download.

    Return how many were graded, and the defects of references by item.
    """
    defects: dict[str, str] = {}
    batch_grader = BatchGrader(
        course,
        setup.sheet,
        tuple(setup.only or ()),
        setup.seed,
        options.sandbox,
        (options.source, options.output_directory, *map(Path.from_uri, setup.compare_with)),
        options.jobs,
        options.scheduler,
        options.run_all,
        options.allow_insecure_scheduler,
    )
    conditions = compute_short_digest(batch_grader.conditions)
    variants = _assign_variants(store, setup)
    queue = store.list_ungraded(conditions)
    if any(variants.values()):
        queue = sorted({*queue, *_list_reassigned(store, variants)})
    unsaved: dict[int, GradedSubmission] = {}

    def save_results() -> None:
        # One short transaction, so that a TA who is grading meanwhile is not blocked.
        while unsaved:
            number, submission = unsaved.popitem()
            graded = submission.graded
            files_digest = store.get_files_digest(number)
            earlier, record = store.load_report(number), store.load_submission(number)
            if earlier and earlier.files != files_digest and record and record.chosen_attempt:
                earlier = None  # the chosen attempt withdraws nothing that another one answered
            report = defer_withdrawn_answers(graded.report, files_digest, earlier)
            digests = compute_answer_digests(
                report, graded.written_answers, graded.sources, graded.code_digests, files_digest
            )
            digests = reuse_graded_digests(
                digests, store, number, course, course.get_sheet(setup.sheet)
            )
            stored = StoredReport(
                report,
                digests,
                setup.fingerprint,
                files_digest,
                graded.edits,
                wrong_outputs=submission.wrong_outputs,
                assigned_variant=variants[number],
                variant_texts=submission.variant_texts if setup.manifest else VariantTexts(),
                values=submission.values,
            )
            stored_conditions = conditions if graded.is_final else ""
            store.save_report(
                number, stored, graded.written_answers, graded.sources, stored_conditions
            )
        store.commit()

    console = terminal.create_console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as progress:
        bar = progress.add_task("Marking", total=len(queue))
        last_commit_time = time.monotonic()
        results = batch_grader.grade_submissions(
            ((number, store.load_upload(number), variants[number]) for number in queue),
            console.print,
        )
        try:
            with closing(results):
                for number, submission in results:
                    unsaved[number] = submission
                    defects |= submission.defects
                    progress.advance(bar)
                    if time.monotonic() - last_commit_time > COMMIT_INTERVAL_SECONDS:
                        numbers = list(unsaved)
                        save_results()
                        publish_feedback(store, numbers)
                        last_commit_time = time.monotonic()
        except KeyboardInterrupt, GraderError:
            with suppress(OSError):
                save_results()
                publish_results(store)
            raise
        save_results()
    return len(queue), defects
