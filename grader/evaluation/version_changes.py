"""Recognizes errors in code that another version of Python or of a library accepts.

Students' machines and Colab have other versions than grading has, so such an error leaves the item
pending instead of scoring zero.
"""

import ast
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from traceback import walk_tb
from types import ModuleType, TracebackType

import numpy as np

from grader.model.spans import list_spans, parse_span

# Attributes whose removal leaves no trace in the error message. A misspelt one is still an error.
_REMOVED_ATTRIBUTES = {
    "numpy": "alen alltrue asscalar in1d itemset math msort newbyteorder pad product ptp rank "
    "row_stack sometrue tostring trapz",
    "scipy": "A H central_diff_weights comb cumtrapz derivative factorial imread imresize "
    "logsumexp lpn misc pinv2 quadrature romberg simps sph_harm trapz",
    "pandas": "append applymap as_matrix bool first is_monotonic iteritems ix last lookup mad "
    "ravel swapaxes value_counts view",
    "matplotlib": "get_cmap plot_date register_cmap set_window_title tostring_rgb",
    "sklearn": "get_feature_names plot_confusion_matrix plot_roc_curve",
}
_MATH_SINCE_3_15 = {"integer", "fmax", "fmin", "isnormal", "issubnormal", "signbit"}
_SCALAR_CONVERSION_MESSAGE = "only 0-dimensional arrays can be converted"
MAX_STATEMENT_LINES = 20


def find_other_version(
    error: BaseException, message: str, traceback: TracebackType | None, source: str
) -> str:
    """Return the version that may run the code without `error`, or "" if none is known to.

    `traceback` is the student's innermost frame, and `source` its text.
    """
    lines = source.split("\n")
    if sys.version_info < (3, 15) and _needs_python_3_15(error, traceback, lines):
        return "Python 3.15"
    if library := _find_removing_library(error, message):
        return f"an older version of {library}"
    is_read_only = isinstance(error, ValueError) and "read-only" in message
    if is_read_only and "pandas" in sys.modules and re.search(r"to_numpy|\.values|asarray", source):
        return "an older version of pandas, whose arrays could be written to"
    cause = error.__cause__ if type(error) is ValueError else error
    is_conversion = type(cause) is TypeError and _SCALAR_CONVERSION_MESSAGE in str(cause)
    if is_conversion and not (traceback and _has_larger_operand(traceback, lines)):
        return "an older version of numpy, if this is an array of one element used as a number"
    return ""


def find_raising_library(error: BaseException) -> str:
    """Return the installed package that `error` is about, or else the first in its traceback."""
    owner = getattr(error, "obj", None)
    names = [owner.__name__ if isinstance(owner, ModuleType) else type(owner).__module__]
    names += [error.name or ""] if isinstance(error, ImportError) else []
    names += (str(frame.f_globals.get("__name__")) for frame, _ in walk_tb(error.__traceback__))
    packages = (name.partition(".")[0] for name in names)
    for package in (package for package in packages if package != "grader"):
        if "-packages" in str(getattr(sys.modules.get(package), "__file__", "")):
            return package
    return "a library"


def find_syntax_version(message: str) -> str:
    """Return the version that accepts code with this syntax error, or "" if none does."""
    is_unpacking = re.search("unpacking cannot be used in (dict )?comprehension", message)
    return "Python 3.15" if is_unpacking and sys.version_info < (3, 15) else ""


def _needs_python_3_15(
    error: BaseException, traceback: TracebackType | None, lines: list[str]
) -> bool:
    """Return whether `error` comes from using a feature that is new in Python 3.15."""
    if isinstance(error, ImportError) and traceback and "partially initialized" in str(error):
        return any(line.startswith(("lazy ", "__lazy_modules__")) for line in lines)
    is_math = isinstance(error, AttributeError) and error.obj is sys.modules.get("math")
    is_builtin = isinstance(error, NameError) and error.name in ("frozendict", "sentinel")
    return is_builtin or (is_math and getattr(error, "name", "") in _MATH_SINCE_3_15)


def _find_removing_library(error: BaseException, message: str) -> str:
    """Return the library that has removed what the code uses, or ""."""
    library = find_raising_library(error)
    if re.search(
        "(was|has been) removed|deprecated|no longer supported|Unable to avoid copy", message
    ):
        return library
    name = getattr(error, "name_from", None) if isinstance(error, ImportError) else None
    name = error.name if isinstance(error, AttributeError) else name
    is_numpy_alias = library == "scipy" and name in vars(np)  # it once exported all of numpy
    return library if is_numpy_alias or name in _REMOVED_ATTRIBUTES.get(library, "").split() else ""


def _has_larger_operand(traceback: TracebackType, lines: list[str]) -> bool:
    """Return whether the array that was converted to a number has more than one element.

    The error does not say, so the operands are evaluated again.
    """
    frame = traceback.tb_frame
    span = list_spans(frame.f_code)[traceback.tb_lasti // 2]
    if span is None:
        return False
    match parse_span(lines, span):
        case ast.Call(_, operands):
            pass
        case ast.BinOp(_, _, operand):  # as in "%f" % x
            operands = [operand]
        case _:
            operands = _parse_assigned_value(lines[span.first_line - 1 :][:MAX_STATEMENT_LINES])
    with suppress(Exception):
        names = frame.f_globals | dict(frame.f_locals)
        values = (
            eval(compile(ast.Expression(node), "<operand>", "eval"), names) for node in operands
        )
        return any(isinstance(value, np.ndarray) and value.size != 1 for value in values)
    return False


def _parse_assigned_value(lines: list[str]) -> list[ast.expr]:
    """Return the right side of the assignment that starts `lines`, if there is one."""
    for count in range(1, len(lines) + 1):
        with suppress(SyntaxError, IndexError):
            statement = ast.parse("\n".join(lines[:count]).lstrip()).body[0]
            while isinstance(statement, ast.For | ast.If | ast.While):
                statement = statement.body[0]
            return [statement.value] if isinstance(statement, ast.Assign | ast.AugAssign) else []
    return []


def watch_chained_assignment(report: Callable[[str], None]) -> None:
    """Call `report` at each `df["x"].fillna(0, inplace=True)`, which pandas 3 ignores.

    pandas only warns. Its warning is created even if the student filters it out.
    """
    if errors_module := sys.modules.get("pandas.errors"):
        requirement = "an older version of pandas, in which chained assignment changed the table"
        errors_module.ChainedAssignmentError.__init__ = lambda *_: report(requirement)
