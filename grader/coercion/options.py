"""Coerces the answer to a choice item: an option's letter or text, in any case or spacing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_lowercase
from typing import Any

from grader.coercion.answer_types import AnswerType
from grader.coercion.arrays import NDArray, coerce_scalar
from grader.coercion.conditions import Wrong, require
from grader.runtime.lazy import np

_SPELLINGS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "²": "^2", "‖": "||", "·": "."})


def _normalize_text(text: object) -> str:
    return re.sub(r"[\s$`,_]", "", str(text).casefold().translate(_SPELLINGS)).rstrip(".")


def _find_option_index(raw: Any, options: Sequence[str | float]) -> int:
    """Return the index of the option that `raw` names by letter, text or value."""
    letters = ascii_lowercase[: len(options)]
    if isinstance(raw, list | tuple) and len(raw) == 1:
        raw = raw[0]
    for index, (letter, option) in enumerate(zip(letters, options, strict=True)):
        if isinstance(raw, str):
            text = re.escape(_normalize_text(option))
            if re.fullmatch(
                rf"(?:option)?\(?{letter}[).:]?(?:{text})?|{text}", _normalize_text(raw)
            ):
                return index
        if not isinstance(option, str):
            with suppress(Wrong):
                if coerce_scalar(raw) == option:
                    return index
    raise Wrong(f"It is not one of the options: give a letter from a to {letters[-1]}.")


def build_choice_type(options: Sequence[str | float], slots: Sequence[str]) -> AnswerType:
    """Return a type that gives the index of the option chosen for each of `slots`, or -1."""

    def coerce(raw: Any) -> NDArray:
        if not slots:
            return np.array([float(_find_option_index(raw, options))])
        if isinstance(raw, dict):
            raw = _order_by_slot(slots, raw)
        elif isinstance(raw, str):
            letters = re.sub(r"[\W_]", "", raw)
            raw = list(letters) if len(letters) == len(slots) else re.split(r"[,;]", raw)
        is_complete = isinstance(raw, list | tuple) and len(raw) == len(slots)
        require(is_complete, f"It should be a list of {len(slots)} letters.")
        # A slot left blank costs only its own point.
        return np.array(
            [_find_option_index(choice, options) if _is_filled(choice) else -1.0 for choice in raw]
        )

    return AnswerType(coerce)


def _order_by_slot(slots: Sequence[str], chosen: dict[Any, Any]) -> list[Any]:
    """Return the values of `chosen` in slot order. A key is a slot's text, last word or number."""
    by_name = {_normalize_text(name): option for name, option in chosen.items()}
    options = []
    for number, slot in enumerate(slots, start=1):
        names = _normalize_text(slot), _normalize_text(slot.split()[-1]), str(number)
        options.append(next((by_name[name] for name in names if name in by_name), None))
    return options


def _is_filled(slot: Any) -> bool:
    return slot is not None and not (isinstance(slot, str) and not slot.strip())
