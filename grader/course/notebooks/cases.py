"""Makes a function's cases from its calls in the notebook."""

import copy
import linecache
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from grader.compare.components import flatten_numbers
from grader.course.items import Item
from grader.course.items.base import Solver
from grader.course.notebooks.fresh_numbers import redraw_arguments, shorten_arguments
from grader.evaluation.clock import CpuClock, TimeLimitExceeded
from grader.evaluation.monitoring import monitor_events
from grader.evaluation.runtime_patches import reset_random_state, restore_random_state
from grader.evaluation.serializable import to_serializable
from grader.evaluation.tracing import record_coverage
from grader.model.answer_key import Case
from grader.serialization import exact

Arguments = tuple[list[Any], dict[str, Any]]
FRESH_CASE_COUNT, SLOW_FRESH_CASE_COUNT = 20, 6
MAX_FAST_STEPS = 2000  # of one call; unlike its time, it is the same on every machine
TRIAL_SECONDS = 5  # on fresh numbers, an iteration may never converge
NOTEBOOK_DATA = "the notebook's own data"
_ADVICE = "give it `cases` in a staff cell"


class CaseGenerator:
    """Yields the `calls` of `solver`, and calls like them with fresh numbers.

    A case that holds or gives one of the `secrets` stays out of the student copy.
    """

    def __init__(
        self, item: Item, solver: Solver, calls: list[Arguments], secrets: set[bytes]
    ) -> None:
        self._item, self._solver = item, solver
        self._constants = repr(getattr(getattr(solver, "__code__", None), "co_consts", ()))
        self._secrets = secrets
        self._calls = [call for call in map(self._reduce_call, calls) if call]
        self.problem = ""  # why a person must grade the item
        if not self._calls:
            self.problem = f"The notebook has no call of it that can be repeated: {_ADVICE}."
        elif any(self._is_random(call) for call in self._calls):
            self.problem = (
                "Its result is random: give it `compare=same_distribution()` or a verifier."
            )
        elif self._item.parameters and len(self._list_distinct_results()) < 2:
            self.problem = (
                f"Its calls all give one result, which a constant would match: {_ADVICE}."
            )

        self.coverage_defect = "" if self.problem else self._describe_unreached_line()

    def _reduce_call(self, call: Arguments) -> Arguments | None:
        """Return `call` with its long arrays cut short if that works, or None if it fails."""
        arguments, keywords = call
        values = shorten_arguments([*arguments, *keywords.values()])
        short = values[: len(arguments)], dict(zip(keywords, values[len(arguments) :], strict=True))
        return next((c for c in (short, call) if self._try_call(c, is_own=True) is not None), None)

    def _describe_unreached_line(self) -> str:
        """Return which line of the solver no case runs, and so no case checks, or ""."""
        code = getattr(self._solver, "__code__", None)
        if code is None:
            return ""
        reached = {code.co_firstlineno, None}
        on_line = {
            sys.monitoring.events.LINE: lambda own, line: reached.add(line if own is code else None)
        }
        with monitor_events(on_line):
            list(self.generate_cases(np.random.default_rng(0)))
            for call in self._calls:
                self._try_call(call, is_own=True)
        lines = sorted(filter(None, {line for *_, line in code.co_lines()} - reached))
        unreached = [
            n
            for n in lines
            if not linecache.getline(code.co_filename, n).lstrip().startswith("raise")
        ]
        return (
            f"No case reaches {code.co_filename}, line {unreached[0]}: call it so that one does."
            if unreached
            else ""
        )

    def generate_cases(self, rng: np.random.Generator) -> Iterator[Case]:
        seen = set()
        for arguments, keywords in self._iter_fresh_calls(rng):
            encoded, result = (
                exact.encode([arguments, keywords]),
                self._try_call((arguments, keywords)),
            )
            if result is not None and encoded not in seen:
                seen.add(encoded)
                parts = [*arguments, *keywords.values(), result]
                is_secret = any(map(self._is_secret, parts))
                yield Case(arguments, keywords, printed_data=NOTEBOOK_DATA if is_secret else "")
        for arguments, keywords in self._calls:
            if exact.encode([arguments, keywords]) not in seen:
                yield Case(arguments, keywords, printed_data=NOTEBOOK_DATA)

    @cached_property
    def _case_count(self) -> int:
        """The number of fresh cases: many, unless they could use up a student's time limit."""
        calls = copy.deepcopy(self._calls)
        with restore_random_state(), record_coverage(lambda _: "") as coverage, suppress(Exception):
            for arguments, keywords in calls:
                self._solver(*arguments, **keywords)
        is_fast = coverage.step_count <= MAX_FAST_STEPS * len(self._calls)
        return FRESH_CASE_COUNT if is_fast else SLOW_FRESH_CASE_COUNT

    @cached_property
    def _halved_calls(self) -> list[Arguments]:
        return [(self._halve_counts(*call), call[1]) for call in self._calls]

    def _is_secret(self, value: Any) -> bool:
        return not self._secrets.isdisjoint(encode_secrets([value]))

    def _iter_fresh_calls(self, rng: np.random.Generator) -> Iterator[Arguments]:
        for index in range(max(self._case_count, len(self._calls))):
            calls = self._halved_calls if index % 2 else self._calls
            arguments, keywords = calls[index % len(calls)]
            fresh = redraw_arguments([*arguments, *keywords.values()], rng, self._is_secret)
            # A text that the solution holds selects an option, and another would be invalid.
            fresh = [
                old if type(old) is str and old in self._constants else new
                for old, new in zip([*arguments, *keywords.values()], fresh, strict=True)
            ]
            yield fresh[: len(arguments)], dict(zip(keywords, fresh[len(arguments) :], strict=True))

    def _halve_counts(self, arguments: list[Any], keywords: dict[str, Any]) -> list[Any]:
        """Return `arguments` with half of each count of steps, since fewer steps show more errors.

        An even count stays even. A limit that is not reached stays, as does the size of an array.
        """
        has_data = not all(callable(v) or isinstance(v, int | float) for v in arguments)
        if has_data or not any(map(callable, arguments)):
            return arguments
        halved, result = list(arguments), exact.encode(self._try_call((arguments, keywords)))
        for index, value in enumerate(arguments):
            if type(value) is int and value > 0 and value % 4 == 0:
                doubled = [*arguments[:index], 2 * value, *arguments[index + 1 :]]
                if exact.encode(self._try_call((doubled, keywords))) != result:
                    halved[index] = value // 2
        return halved

    def _try_call(self, call: Arguments, seed: int = 0, is_own: bool = False) -> Any:
        """Return the solver's result, or None if it fails or cannot be compared.

        A call that `is_own` has ended in the notebook, so it has no time limit, and may give inf.
        """
        arguments, keywords = copy.deepcopy(call)
        with (
            suppress(Exception, TimeLimitExceeded),
            restore_random_state(),
            CpuClock().run_polling_thread() as clock,
            clock.limit_time(math.inf if is_own else TRIAL_SECONDS),
        ):
            reset_random_state(seed)
            result = to_serializable(clock.call(lambda: self._solver(*arguments, **keywords)))
            answer = self._item.answer_type.coerce(result)
            numbers = flatten_numbers(answer)
            has_bad_entry = (np.isnan(numbers) if is_own else ~np.isfinite(numbers)).any()
            return None if has_bad_entry and _is_finite(call) else result
        return None

    def _is_random(self, call: Arguments) -> bool:
        if self._item.has_stated_comparison:
            return False
        first, second = (exact.encode(self._try_call(call, seed, is_own=True)) for seed in (0, 1))
        return first != second

    def _list_distinct_results(self) -> set[bytes]:
        cases = self.generate_cases(np.random.default_rng(0))
        calls = ((case.arguments, case.keywords) for case in cases)
        return {exact.encode(self._try_call(call, is_own=True)) for call in calls}


def encode_secrets(answers: list[Any]) -> set[bytes]:
    """Return the numbers of each of `answers`, as a case would hold them."""
    return {_encode_numbers(shorten_arguments([answer])[0]) for answer in answers} - {b""}


def _encode_numbers(value: Any) -> bytes:
    """Return the numbers in `value`, or nothing if they are too plain to give an answer away."""
    with suppress(TypeError, ValueError):
        numbers = flatten_numbers(to_serializable(value))
        if numbers.size > 2 or (numbers % 1).any():
            return bytes(numbers.astype(complex).tobytes())
    return b""


def _is_finite(call: Arguments) -> bool:
    with suppress(TypeError, ValueError):
        return bool(np.isfinite(flatten_numbers(to_serializable(call))).all())
    return True
