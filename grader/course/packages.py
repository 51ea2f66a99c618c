"""The packages that a course lets its students import."""

import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec

from grader.sandbox.paths import list_library_paths

# `importlib.metadata` knows only what is installed, and advice to install needs these names too.
_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "PIL": "pillow",
    "yaml": "pyyaml",
    "cv2": "opencv-python",
}
# These are installed wherever the grader grades.
DEFAULT_PACKAGES = ("numpy", "scipy", "matplotlib", "scikit-learn", "sympy")
_IMPLIED_MODULES = {"grader", "IPython", "PIL", "joblib", "mpl_toolkits", "pylab", "google"}
# Not a parse, since the text may hold magics or a student's blanks.
_IMPORT = re.compile(r"^\s*(?:from +([A-Za-z][\w.]*) +import\b|import +([A-Za-z][\w., ]*))", re.M)


def list_imported_modules(code: str) -> list[str]:
    """Return the dotted name of each module that `code` imports."""
    clauses = (clause for match in _IMPORT.findall(code) for clause in "".join(match).split(","))
    return [clause.split()[0] for clause in clauses if clause.strip()]


def select_optional_packages(modules: set[str]) -> list[str]:
    """Return those of `modules` that a course must list in `packages`."""
    others = modules - _IMPLIED_MODULES - sys.stdlib_module_names - {"otter"}
    return sorted(name for name in others if get_distribution_name(name) not in DEFAULT_PACKAGES)


def get_distribution_name(package: str) -> str:
    return _DISTRIBUTIONS.get(package, package)


def _guess_module_name(package: str) -> str:
    modules = {name: module for module, name in _DISTRIBUTIONS.items()}
    return modules.get(package.lower(), package.replace("-", "_"))


def list_course_modules(packages: Iterable[str], given_code: str) -> frozenset[str]:
    """Return the modules of `packages`, and their submodules that `given_code` imports."""
    roots = set(map(_guess_module_name, packages))
    imported = list_imported_modules(given_code)
    return frozenset([*roots, *(name for name in imported if name.partition(".")[0] in roots)])


@cache
def _list_distributions() -> Mapping[str, list[str]]:
    from importlib.metadata import packages_distributions  # slow to import

    return packages_distributions()


def find_package(module: str, packages: Iterable[str]) -> str | None:
    """Return the allowed package that provides `module`, under whichever name the course lists."""
    allowed = [*DEFAULT_PACKAGES, *packages]
    if get_distribution_name(module) in allowed:
        return get_distribution_name(module)
    from packaging.utils import canonicalize_name  # slow to import, so most checks end above

    names = module, get_distribution_name(module), *_list_distributions().get(module, ())
    canonical = set(map(canonicalize_name, names))
    return next((package for package in allowed if canonicalize_name(package) in canonical), None)


def find_missing_packages(packages: Iterable[str]) -> list[str]:
    """Return the distribution names of those `packages` that this Python cannot import."""
    from importlib.metadata import distributions

    absent = (package for package in packages if not find_spec(_guess_module_name(package)))
    return [
        name for name in map(get_distribution_name, absent) if not any(distributions(name=name))
    ]


def format_install_advice(module: str, packages: Iterable[str]) -> str:
    """Return the text that follows a sentence saying that `module` is not installed."""
    if package := find_package(module, packages):
        return f". The course allows it: pip install {get_distribution_name(package)}"
    return "" if module.startswith("google") else ". It is not among the course's packages"


def list_import_warnings(
    imported: set[str], packages: Iterable[str], is_sandboxed: bool
) -> list[str]:
    """Return notes on `imported` modules that grading may lack, or that start processes."""
    known = {*_IMPLIED_MODULES, *sys.stdlib_module_names, ""}
    notes = [
        f"You import {name[:100]}, which is not among the course's packages. Grading may lack it, "
        "and then cannot grade what needs it."
        for name in sorted(imported - known)
        if not find_package(name, packages) and PathFinder.find_spec(name, list_library_paths())
    ]
    if not is_sandboxed:
        notes += [
            f"You import {name}. During grading, your code cannot start other processes."
            for name in sorted(imported & {"subprocess", "multiprocessing"})
        ]
    return notes
