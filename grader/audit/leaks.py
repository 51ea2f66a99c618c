"""Finds a held-back answer in the practice cases of an item that students get."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np

from grader.answer_key.sheet_key import SheetKey
from grader.compare.components import flatten_numbers
from grader.course.items import Item
from grader.evaluation.monitoring import monitor_events
from grader.serialization.tensors import replace_tensors


def find_leaks(key: SheetKey, item: Item) -> Iterator[str]:
    """Yield a description of each held-back answer that the student copy of `item` would hold."""
    generate_cases = key.course.load_solution(item).cases
    if item.held_back or generate_cases is None:
        return
    started: set[CodeType] = set()
    on_start = {sys.monitoring.events.PY_START: lambda code, _offset: started.add(code)}
    with key.course.enter_data_directory(item), monitor_events(on_start):
        cases = list(generate_cases(np.random.default_rng(key.seed)))
    facts = [(n, fact) for case in cases if not case.printed_data for n, fact in case.facts.items()]
    advice = f"Leave it out, or hold back {item.id} too."
    for secret in key.course.items[key.sheet.name].values():
        solver = key.course.load_solution(secret).solver if secret.held_back else None
        if solver is None or secret.manual_reason:
            continue
        if getattr(solver, "__code__", None) in started:
            yield f"its cases use the answer to {secret.id}, which is held back. {advice}"
        elif secret.kind == "value" and secret.compare.needs_expected:
            answer = key.compute_reference(secret)
            for name in {name for name, fact in facts if _is_leak(fact, answer)}:
                yield f"fact `{name}` is the answer to {secret.id}, which is held back. {advice}"


def _is_leak(fact: Any, answer: Any) -> bool:
    """Return whether `fact` equals `answer`. Small integers are ignored: they match by chance."""
    with suppress(TypeError, ValueError):
        actual, expected = flatten_numbers(replace_tensors(fact)), flatten_numbers(answer)
        is_distinctive = expected.size > 2 or (abs(expected) > 100).any() or (expected % 1).any()
        return bool(
            is_distinctive
            and actual.shape == expected.shape
            and np.allclose(actual, expected, atol=0)
        )
    return False
