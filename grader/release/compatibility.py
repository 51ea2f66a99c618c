"""Refuses to release a course that would not load on the oldest Python that students have."""

import ast
import re
from collections.abc import Mapping

import vermin

from grader.model.errors import CourseError

STUDENT_PYTHON = (3, 13)  # Colab's
STUDENT_PYTHON_TEXT = "{}.{}".format(*STUDENT_PYTHON)


def require_student_python(sources: Mapping[str, str]) -> None:
    """Raise `CourseError` if any of `sources`, by name, needs more than `STUDENT_PYTHON`."""
    config = vermin.Config()
    config.set_verbose(3)
    config.add_target(f"{STUDENT_PYTHON_TEXT}-")
    config.set_only_show_violations(True)
    for name, source in sources.items():
        try:
            source = _annotate_guarded_code(source)
            report = vermin.visit(source, config, name).output_text().strip().partition("\n")[0]
            violation = re.sub(r"^L(\d+)(?: C\d+)?", r"line \1", report).replace("!2, ", "Python ")
        except SyntaxError as error:
            violation = f"line {error.lineno}: {error.msg}"
        if violation:
            raise CourseError(
                f"{name}, {violation}. The student copy must load on "
                f"Python {STUDENT_PYTHON_TEXT}, which Colab has: write it without that feature."
            )


def _annotate_guarded_code(source: str) -> str:
    """Mark each `try` with a handler and each version test, so that vermin ignores them."""
    lines = source.split("\n")
    for node in ast.walk(ast.parse(source, feature_version=STUDENT_PYTHON)):
        tests_version = isinstance(node, ast.If) and "version_info" in ast.unparse(node.test)
        has_fallback = isinstance(node, ast.Try) and bool(node.handlers)
        if isinstance(node, ast.stmt) and (tests_version or has_fallback):
            lines[node.lineno - 1] += "  # novermin"
    return "\n".join(lines)
