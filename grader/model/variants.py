"""A variant's name, and how a starter records it in its own text."""

import re
from collections.abc import Iterable

from grader.model.errors import GraderError

VARIANT_GLOBAL = "sheet_variant"
_NAME = r"[A-Za-z0-9][\w.-]{0,39}"
# The second outlives the deletion of the first cell, and an export as a script.
_RECORD = re.compile(
    rf"""^{VARIANT_GLOBAL} *= *["']({_NAME})["']|These numbers are variant `({_NAME})`""", re.M
)


def require_variant_name(name: str) -> None:
    if not re.fullmatch(_NAME, name, re.ASCII):
        raise GraderError(f"{name!r} cannot name a variant: use up to 40 letters, digits, . and -.")


def format_variant_code(name: str) -> str:
    return f'{VARIANT_GLOBAL} = "{name}"  # keep this line: the checks read it'


def format_variant_sentence(name: str) -> str:
    return f"These numbers are variant `{name}`."


def find_recorded_variants(texts: Iterable[str]) -> list[str]:
    return sorted({"".join(match) for text in texts for match in _RECORD.findall(text)})
