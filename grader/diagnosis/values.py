"""What can be said of a wrong value, also in a student copy, without giving any of the answer."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.coercion.conditions import Wrong
from grader.compare.components import flatten_numbers
from grader.compare.outlines import find_differing_aspect
from grader.compare.verifiers import call_with_context, get_parameter_names
from grader.course.items.values import ValueItem
from grader.diagnosis.causes import Cause, CauseKind, Evidence
from grader.diagnosis.search import search_for_repair
from grader.judge.case_results import check_cases
from grader.model.probing import Prober
from grader.model.protocol import CandidateEdit, Trace

# By the start of an aspect's name. `{}` is "It", or a part's name.
_ASPECTS: dict[str, tuple[CauseKind, str]] = {
    "column count": ("columns", "{} has the wrong number of columns."),
    "column names": ("columns", "{} has a column whose name is not the one asked for."),
    "row count": ("shape", "{} has the wrong number of rows."),
    "row labels": ("labels", "{} has the right number of rows, with other labels."),
    "keys": ("labels", "{} has other keys than the ones asked for."),
    "entry count": ("shape", "{} has the wrong number of entries."),
    "dimension count": ("shape", "{} has the wrong number of dimensions."),
    "shape": ("shape", "{} has the wrong shape."),
    "axis order": ("transposed", "{} has the right sizes, but its axes are in another order."),
    "order": ("reordered", "{} has the right entries, in another order."),
    "scale": ("factor", "{} is proportional to the answer, or nearly so: check its scale."),
}
GUESSABLE_INTEGERS = range(-2, 3)
MAX_NAMES = 3


def find_broken_condition(
    item: ValueItem, value: Any, get_value: Callable[[str], Any]
) -> Cause | None:
    """Return the first condition of `item` that `value` breaks.

    `get_value` returns the student's answer to another item, or None. A condition that names such
    an item is skipped without it.
    """
    for condition in item.conditions:
        others = {name: get_value(name) for name in get_parameter_names(condition)[1:]}
        if any(other is None for other in others.values()):
            continue
        try:
            with np.errstate(all="ignore"):
                call_with_context(condition, others, value)
        except Wrong as wrong:
            kind = wrong.symptom or condition.__name__.strip("_").replace("_", "-")
            return Cause(kind, wrong.message, picture=wrong.picture() if wrong.picture else None)
        except (ArithmeticError, ValueError, LookupError):
            continue  # as for an array of another length, which the outline reports
    return None


def find_outline_difference(evidence: Evidence) -> Cause | None:
    """Return how the shape, the labels or the order of the value differ from the answer's."""
    item, (case_result,) = evidence.item, evidence.case_results
    if case_result.symptom == "labels" and case_result.value is None:
        return Cause("labels", "Its labels are not the ones asked for, or are in another order.")
    if case_result.value is None or not evidence.key.outline:
        return None
    part, _, aspect = find_differing_aspect(
        item.compare.canonicalize(case_result.value), item.compare, evidence.key.outline
    ).rpartition("/")
    subject = "It"
    if part:
        index, names = int(part.partition("/")[0]), item.compare.names
        subject = f"`{names[index]}`" if index < len(names) else f"Part {index + 1}"
    matches = (entry for start, entry in _ASPECTS.items() if aspect.startswith(start))
    return next((Cause(kind, sentence.format(subject)) for kind, sentence in matches), None)


def find_unread_inputs(input_names: list[str], trace: Trace) -> Cause | None:
    """Return a cause if the value is computed, but from nothing that reads one of `input_names`."""
    unread = [f"`{name}`" for name in input_names if name not in trace.read_names][:MAX_NAMES]
    if not (unread and trace.read_names):
        return None
    return Cause("unread-input", f"It does not use {' or '.join(unread)}, which the solution uses.")


def iter_code_causes(evidence: Evidence, trace: Trace, prober: Prober) -> Iterator[Cause]:
    """Yield the statement that changed a right value, or whose edit makes the value right."""
    (case_result,) = evidence.case_results
    if trace.outcomes != [case_result.outcome]:  # the replay is not faithful
        return

    def is_convincing(candidate: CandidateEdit) -> bool:
        """Among hundreds of edits, one gives a number such as 0 or 1 by chance."""
        (result,) = check_cases(evidence.item, evidence.key, candidate.outcomes)
        numbers = flatten_numbers(result.value)
        is_guessable = numbers.size == 1 and numbers[0] in GUESSABLE_INTEGERS
        return candidate.kind != "edit" or not is_guessable

    if cause := search_for_repair(evidence, prober, is_accepted=is_convincing):
        yield cause
