"""What a student copy depends on: only what its sheets' self-check imports."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution, packages_distributions
from importlib.util import resolve_name

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from grader.analysis.bindings import iter_imported_modules
from grader.answer_key.sheet_key import list_stored_keys
from grader.course.loader import Course
from grader.course.packages import get_distribution_name
from grader.course.sheet import Sheet
from grader.model.scopes import group_nodes
from grader.serialization.exact import find_required_packages

# A student's installed libraries are never upgraded, so these are about the first releases that run
# on Python 3.13. `tests/end_to_end/across_versions.py` tests them, and Colab's.
_SELF_CHECK = {
    "click": ">=8.1",
    "contourpy": ">=1.3",
    "ipython": ">=7.34",
    "jinja2": ">=3.1",
    "landlockpy": None,  # as the engine pins it
    "latex2mathml": ">=3.77",
    "markdown-it-py": ">=2.2",
    "matplotlib": ">=3.9.2",
    "mdit-py-plugins": ">=0.3",
    "msgspec": ">=0.19",
    "nbformat": ">=5.9",
    "nh3": ">=0.2.18",
    "numpy": ">=2.1",
    "packaging": ">=23",
    "platformdirs": ">=3.10",
    "psutil": ">=5.9",
    "pytest": ">=8",
    "rich": ">=13.7",
    "scipy": ">=1.14.1",
    "seccompy": None,
    "sympy": ">=1.13",
    "watchfiles": ">=1",
}
# For a course whose exercises import them.
_OPTIONAL = {"clarabel": ">=0.10", "pandas": ">=2.2.3", "scikit-learn": ">=1.5.2"}


def _read_engine_requirements() -> dict[str, str]:
    lines = distribution("svm-grader").metadata.get_all("Requires-Dist") or []
    parsed = {line: Requirement(line) for line in lines}
    return {r.name.lower(): line for line, r in parsed.items() if "extra" not in str(r.marker)}


def get_grading_python() -> str:
    """Return the Python version on which every package of the `class` extra installs."""
    (minimum,) = SpecifierSet(distribution("svm-grader").metadata["Requires-Python"])
    return minimum.version


def list_grading_requirements(course: Course) -> list[str]:
    """Return the whole engine's requirements, and the packages that `course` allows."""
    requirements = [*_read_engine_requirements().values()]
    requirements += _find_judge_packages(course, course.sheets.values())
    return _add_class_extra(requirements, course)


def list_student_requirements(
    course: Course, sheets: list[Sheet], practice_key: bytes
) -> list[str]:
    """Return the requirements of a student copy that holds `sheets` and `practice_key`."""
    # A case's arguments may be of a package, such as pandas, that no exercise imports.
    modules = _find_imported_packages(course, sheets).union(
        _find_judge_packages(course, sheets),
        *map(find_required_packages, list_stored_keys(practice_key)),
    )
    modules -= {*sys.stdlib_module_names, "exercises", "grader"}
    installed_as = packages_distributions()
    imported = (installed_as.get(module, [module])[0].lower() for module in modules)
    engine = _read_engine_requirements()
    bounds = dict.fromkeys(imported, "") | _SELF_CHECK
    requirements = [
        engine[name] if bound is None else name + _OPTIONAL.get(name, bound)
        for name, bound in sorted(bounds.items())
    ]
    return _add_class_extra(requirements, course)


def _find_judge_packages(course: Course, sheets: Iterable[Sheet]) -> set[str]:
    """Return the optional packages that the judge itself imports for `sheets`."""
    items = (item for sheet in sheets for item in course.items[sheet.name].values())
    return {"pandas" for item in items if item.needs_pandas}


def _add_class_extra(requirements: list[str], course: Course) -> list[str]:
    installed_as = packages_distributions()  # a notebook lists modules, such as bs4
    names = (installed_as.get(name, [get_distribution_name(name)])[0] for name in course.packages)
    extra = [f"{name}; extra == 'class'" for name in names]
    return [*requirements, *extra]


def _find_imported_packages(course: Course, sheets: list[Sheet]) -> set[str]:
    """Return the packages that `sheets` import, directly or through the course's own modules."""
    packages: set[str] = set()
    queue = [
        exercise.path for sheet in sheets for exercise in sheet.exercises if not sheet.notebook
    ]
    seen = set(queue)
    while queue:
        path = queue.pop()
        package = ".".join(path.relative_to(course.root).parts[:-1])
        for module in _iter_imports(ast.parse(path.read_bytes()), package):
            local_path = course.root.joinpath(*module.split(".")).with_suffix(".py")
            packages.add(module.partition(".")[0])
            if local_path.is_file() and local_path not in seen:
                seen.add(local_path)
                queue.append(local_path)
    return packages


def _iter_imports(tree: ast.Module, package: str) -> Iterator[str]:
    nodes = group_nodes(tree)
    for node in nodes[ast.ImportFrom]:  # which may be relative
        node.module = resolve_name("." * node.level + (node.module or ""), package)
    return iter_imported_modules(nodes)
