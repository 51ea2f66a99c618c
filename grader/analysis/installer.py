"""Removes the code with which a starter installs the checker, which grading does not need."""

from grader.model.program import Statement

INSTALLER_IMPORTS = "import importlib.metadata\nimport subprocess\nimport sys\nimport tempfile"
# How each statement after those imports begins.
_OPENINGS = (
    'versions = [dist.version for dist in importlib.metadata.distributions(name="svm-grader")]',
    "label = versions[0]",
    "is_current = ",
    'if label[0] == "student" and not is_current:',
)


def remove_installer(statements: list[Statement]) -> list[Statement]:
    """Return `statements` without an unedited installer, but with its imports that others use."""
    sources = [statement.source for statement in statements]
    if _OPENINGS[0] not in sources:
        return statements
    start = sources.index(_OPENINGS[0])
    end = start + len(_OPENINGS)
    if end > len(sources) or not all(map(str.startswith, sources[start:end], _OPENINGS)):
        return statements
    others = [*statements[:start], *statements[end:]]
    text = "\n".join(statement.source for statement in others if statement.role != "import")
    imports = INSTALLER_IMPORTS.split("\n")
    kept = (s for s in statements[:start] if s.source not in imports or s.defines[0] in text)
    return [*kept, *statements[end:]]
