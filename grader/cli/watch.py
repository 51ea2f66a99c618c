"""`grade PATH --watch`."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from watchfiles import watch

from grader.model.errors import GraderError
from grader.model.report import Report
from grader.render import terminal
from grader.self_check import SelfCheck

SETTLE_MS = 10  # an editor's save is several writes
POLLS_PER_RESCAN = 30


def watch_path(
    path: Path,
    checker: SelfCheck,
    present: Callable[[Report], None],
    quiet: bool,
    outputs: Iterable[Path | None],
) -> NoReturn:
    """Grade `path` whenever its files change, and pass each report to `present`."""
    if not path.exists():
        checker.read_files(path)  # raises the usual error
    console = terminal.create_console(stderr=quiet)
    output_names = {output.name for output in outputs if output}
    # Editors save by replacing a file, so the directory is watched. Waking on a timeout starts the
    # first check, and catches a save that the system does not announce.
    directory = path if path.is_dir() else path.resolve().parent
    events = watch(
        directory, recursive=path.is_dir(), step=SETTLE_MS, rust_timeout=100, yield_on_timeout=True
    )
    last_state: object = None
    previous = None
    for number, changed in enumerate(events):
        if not changed and number % POLLS_PER_RESCAN != 0:
            continue
        state: object = None
        try:
            files = checker.read_files(path)
            state = {
                name: file.data
                for name, file in files.items()
                if Path(name).name not in output_names
            }
            report = checker.grade_files(files) if state != last_state else None
        except GraderError as error:  # perhaps a save that is only half done
            report = None
            state = state or str(error)
            if state != last_state:
                terminal.print_renderable(terminal.render_text(str(error), "red"), console)
        last_state = state
        if report is None:
            continue
        console.clear()
        present(report)
        if previous:
            terminal.print_renderable(terminal.render_changes(previous, report), console)
        console.print(f"Checked at {time.strftime('%X')}. Watching; Ctrl-C stops.", style="dim")
        previous = report
    raise KeyboardInterrupt
