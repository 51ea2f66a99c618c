"""Moves compiled code to another source name."""

from types import CodeType


def rename_code(code: CodeType, filename: str) -> CodeType:
    """Return `code` and the code inside it, as if compiled from `filename`."""
    constants = (rename_code(c, filename) if type(c) is CodeType else c for c in code.co_consts)
    return code.replace(co_filename=filename, co_consts=tuple(constants))
