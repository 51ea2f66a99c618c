"""The student copy: a wheel without answers, the starters, and instructions."""

import json
import time
from contextlib import closing
from hashlib import sha256
from importlib.util import decode_source
from pathlib import Path
from string import Template

from grader.answer_key.sheet_key import SheetKey, build_practice_key, list_stored_keys
from grader.course.loader import Course
from grader.course.notebooks.public import PUBLIC_NOTEBOOK_NAME
from grader.course.packages import DEFAULT_PACKAGES
from grader.course.roots import PRACTICE_KEY, VARIANTS_KEY
from grader.course.sheet import Sheet
from grader.model.errors import GraderError
from grader.release import requirements
from grader.release.compatibility import STUDENT_PYTHON_TEXT, require_student_python
from grader.release.notebooks import encode_public_notebook
from grader.release.variants import Assignment, VariantBuilder, encode_variants, list_varied_sheets
from grader.release.wheels import format_wheel_name, write_wheel
from grader.render.starters import Starter, format_version_label
from grader.runner.launchers import Launcher, start_launcher
from grader.sandbox.paths import compute_engine_digest
from grader.serialization.exact import list_sources

TEMPLATES = Path(__file__).with_name("templates")
MANIFEST_NAME = ".release.json"


def render_text_template(template: str, **values: str) -> bytes:
    return Template((TEMPLATES / template).read_text("utf-8")).safe_substitute(values).encode()


def write_handout(
    course: Course,
    sheets: list[Sheet],
    output_directory: Path,
    url: str,
    with_workflow: bool,
    defects: dict[str, str],
    assignment: Assignment,
) -> list[Path]:
    """Write the wheel, starters and instructions for `sheets`, and return their paths.

    References' defects are added to `defects`.
    """
    _require_distinct_data(sheets)
    varied_sheets = list_varied_sheets(course, sheets, assignment)
    with closing(start_launcher(course.secret_paths)) as launcher:
        public = _build_public_files(course, sheets, launcher, defects)
        dependencies = requirements.list_student_requirements(course, sheets, public[PRACTICE_KEY])
        content = [compute_engine_digest(), dependencies, *map(course.compute_fingerprint, sheets)]
        content += sorted(filter(None, assignment.map_directories().values()))
        label = ".".join(["student", *map(format_version_label, sheets)])
        label += f".r{sha256(repr(content).encode()).hexdigest()[:6]}"
        stamp = _get_release_timestamp(output_directory, label)
        source = _build_wheel_url(format_wheel_name(f"{label}.{stamp}"), url)
        builders = {
            sheet.name: VariantBuilder(SheetKey(course, sheet, 0, True), launcher, defects)
            for sheet in varied_sheets
        }
        starters: dict[str, bytes] = {}
        for sheet in sheets:
            starters |= _build_starters(sheet, builders.get(sheet.name), assignment, source, stamp)
    if builders:
        public[VARIANTS_KEY] = encode_variants(builders)
    _remove_earlier_release(output_directory)
    wheel = write_wheel(output_directory, f"{label}.{stamp}", public, dependencies)
    packages = dict.fromkeys([*DEFAULT_PACKAGES, *course.packages])
    instructions = render_text_template(
        "instructions.md",
        title=course.title,
        wheel=source,
        python=STUDENT_PYTHON_TEXT,
        sheet=sheets[0].name,
        script="" if sheets[0].notebook else f" or, if you prefer a script, `{sheets[0].name}.py`",
        limits=_format_limit_rows(sheets),
        packages=", ".join(packages),
        install_list=" ".join(packages),
    )
    files = {"README.md": instructions, **starters}
    if with_workflow:
        names = " ".join(sheet.name for sheet in sheets)
        files[".github/workflows/self-check.yml"] = render_text_template(
            "self-check.yml",
            wheel=wheel.name,
            sheets=names,
            python=requirements.get_grading_python(),
        )
    for name, data in files.items():
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (output_directory / name).write_bytes(data)
    written = [wheel, *(output_directory / name for name in files)]
    digests = {path.relative_to(output_directory).as_posix(): _hash_file(path) for path in written}
    (output_directory / MANIFEST_NAME).write_text(json.dumps(digests))
    return written


def _build_public_files(
    course: Course, sheets: list[Sheet], launcher: Launcher, defects: dict[str, str]
) -> dict[str, bytes]:
    """Return the files of the wheel's course, without its variants."""
    unreleased = course.sheets.keys() - {sheet.name for sheet in sheets}
    withheld = tuple(f"exercises/{name}/" for name in unreleased)
    public = {n: d for n, d in course.read_files("exercises").items() if not n.startswith(withheld)}
    public[PRACTICE_KEY] = build_practice_key(course, sheets, defects)
    for sheet in (sheet for sheet in sheets if sheet.notebook):
        notebook = encode_public_notebook(course, sheet, launcher, defects)
        files = {PUBLIC_NOTEBOOK_NAME: notebook, **sheet.data_files}
        public |= {f"exercises/{sheet.name}/{name}": data for name, data in files.items()}
    require_student_python(
        {name: decode_source(data) for name, data in public.items() if name.endswith(".py")}
    )
    for source in sorted(set().union(*map(list_sources, list_stored_keys(public[PRACTICE_KEY])))):
        require_student_python({f"`{source.splitlines()[0]}`, which a case holds": source})
    return public


def _build_starters(
    sheet: Sheet, builder: VariantBuilder | None, assignment: Assignment, wheel: str, stamp: int
) -> dict[str, bytes]:
    """Return the starters of `sheet`, and once the figures and data files that go beside them."""
    files = {}
    for directory, variant in assignment.map_directories().items() if builder else [("", "")]:
        key = builder.add_variant(variant) if builder else None  # which keeps its modules loaded
        for kind in ("ipynb",) if sheet.notebook else ("ipynb", "py"):
            own = Starter(key.sheet if key else sheet, wheel, stamp).build_files(kind)
            name = f"{sheet.name}.{kind}"
            files[directory + name] = own.pop(name)
            files |= own
    return files


def _build_wheel_url(wheel: str, url: str) -> str:
    """Return where starters install `wheel` from. `url` is its own, its directory's, or empty."""
    if not url:
        return wheel
    return url if url.endswith(".whl") else f"{url.rstrip('/')}/{wheel}"


def _get_release_timestamp(output_directory: Path, label: str) -> int:
    """Return the current time in ms, or that of an identical release in `output_directory`."""
    if wheel := next(output_directory.glob(f"*+{label}.*.whl"), None):
        return int(wheel.name.partition(f"{label}.")[2].partition("-")[0])
    return int(time.time() * 1000)


def _format_limit_rows(sheets: list[Sheet]) -> str:
    """Return a Markdown table row with the time and memory limits of each of `sheets`."""
    rows = []
    for sheet in sheets:
        limits = sheet.limits
        longer = [
            f"{item.seconds:g} s for `{item.id}`" for item in sheet.items.values() if item.seconds
        ]
        item_limits = "; ".join([f"{limits.item_seconds:g} s", *longer])
        rows.append(
            f"| {sheet.name} | {item_limits} | {limits.statement_seconds:g} s | "
            f"{limits.memory_mib} MiB | {limits.unpacked_mib} MiB |"
        )
    return "\n".join(rows)


def _require_distinct_data(sheets: list[Sheet]) -> None:
    """Raise `GraderError` if two of `sheets` have different data files of one name."""
    contents: dict[str, bytes] = {}
    for sheet in sheets:
        for name, data in sheet.data_files.items():
            if contents.setdefault(name, data) != data:
                raise GraderError(
                    f"Two sheets have different data files named {name}: rename one, or release "
                    "each with --sheet."
                )


def _hash_file(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _remove_earlier_release(output_directory: Path) -> None:
    """Empty `output_directory`. Raises `GraderError` if it holds anything but a release."""
    output_directory.mkdir(parents=True, exist_ok=True)
    manifest = (
        json.loads((output_directory / MANIFEST_NAME).read_text())
        if (output_directory / MANIFEST_NAME).exists()
        else {}
    )
    released = []
    for path in output_directory.rglob("*"):
        name = path.relative_to(output_directory).as_posix()
        if not path.is_file() or name == MANIFEST_NAME or name.startswith(".git/"):
            continue
        if manifest.get(name) != _hash_file(path):
            raise GraderError(
                f"{path} is not as a release left it: choose an empty directory for --out."
            )
        released.append(path)
    for path in released:
        path.unlink()
