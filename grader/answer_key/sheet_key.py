"""A sheet's key, built item by item from the solutions, or read from a student copy."""

import copy
import sys
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace

from grader.answer_key.builder import KeyBuilder
from grader.answer_key.variants import StoredVariant, decode_variant, find_varied_items
from grader.compare.components import flatten_numbers
from grader.course.items import Item
from grader.course.items.tested import TestedItem
from grader.course.loader import Course
from grader.course.parameters import Values
from grader.course.roots import PRACTICE_KEY, VARIANTS_KEY
from grader.course.sheet import Sheet
from grader.model.answer_key import DiagnosisKey, EarlierValue, ItemKey, MistakeKey
from grader.model.answers import Question
from grader.model.errors import GraderError
from grader.runtime.libraries import MUST_PRELOAD
from grader.serialization import exact

PRACTICE_SEEDS = range(3)
_RESULT_GROWTH = 3  # a right result may take this many times the bytes of its case


class SheetKey:
    """The key of one sheet for one seed. Each item's key is built or read on first use."""

    def __init__(
        self,
        course: Course,
        sheet: Sheet,
        seed: int,
        limits_memory: bool,
        only: Iterable[str | int] = (),
    ) -> None:
        if course.is_student_copy and seed not in PRACTICE_SEEDS:
            raise GraderError(
                f"A student copy holds practice cases for --seed 0 to {PRACTICE_SEEDS[-1]} only."
            )
        self.course, self.sheet, self.seed = course, sheet, seed
        self.items = sheet.select_items(only)
        self.fingerprint = course.compute_fingerprint(sheet)
        self._limits_memory = limits_memory
        self._builder = None if course.is_student_copy else KeyBuilder(course, sheet.name, seed)
        self._item_keys: dict[str, ItemKey] = {}
        self._diagnosis_keys: dict[str, DiagnosisKey] = {}
        self.case_result_cache: dict[bytes, list[Any]] = {}  # the judge's
        self._questions: dict[str, Question] = {}
        self._printed: SheetKey | None = None  # if this is a variant's key
        self.parameters: dict[str, Values] = {}  # likewise
        self._stored_variant: StoredVariant | None = None
        self._last_variant: SheetKey | None = None

    @cached_property
    def has_variants(self) -> bool:
        if self.course.is_student_copy:
            return bool(self.stored_variants)
        return bool(self.course.draw_parameters(self.sheet.name, ""))

    @cached_property
    def varied_ids(self) -> frozenset[str]:
        """The ids of the items that differ between variants."""
        if self._stored_variant:
            return frozenset(self._stored_variant.varied_ids)
        return self._printed.varied_ids if self._printed else find_varied_items(self)

    @cached_property
    def stored_variants(self) -> dict[str, bytes]:
        """The encoded variants of this sheet in a student copy, by name."""
        path = self.course.root / VARIANTS_KEY
        by_sheet = msgpack.decode(path.read_bytes()) if path.is_file() else {}
        return dict(by_sheet.get(self.sheet.name, {}))

    def get_variant(self, name: str) -> "SheetKey":
        """Return the key of the variant `name`, or this key for "". It shares unvaried items."""
        if not name:
            return self
        if self._last_variant and self._last_variant.sheet.variant == name:
            return self._last_variant
        stored, sheet = None, self.sheet.name
        if self.course.is_student_copy:
            if name not in self.stored_variants:
                raise GraderError(
                    f"This work is for variant {name} of {sheet}, which this checker lacks: "
                    "install the wheel that came with its starter."
                )
            stored = decode_variant(self.stored_variants[name])
        elif not self.has_variants:
            raise GraderError(f"{sheet} has no variants: give it `parameters`, and `@varies`.")
        parameters = stored.parameters if stored else self.course.draw_parameters(sheet, name)
        course = self.course.create_variant(sheet, name, parameters)
        key = SheetKey(course, course.sheets[sheet], self.seed, self._limits_memory)
        key.items = [key.sheet.items[item.id] for item in self.items]
        key._printed, key._stored_variant, key.parameters = self, stored, parameters
        self._last_variant = key
        return key

    def build_public_key(self, item: Item) -> ItemKey:
        """Return what a student copy may hold of the key of `item`."""
        assert self._builder
        return _build_public_key(item, self._builder.build(item), self._builder)

    def get_item_key(self, item: Item) -> ItemKey:
        if self._printed and item.id not in self.varied_ids:
            return self._printed.get_item_key(self._printed.course.items[self.sheet.name][item.id])
        if item.id not in self._item_keys:
            key = self._builder.build(item) if self._builder else self._read_stored_key(item)
            # Unless memory is limited, a wrong answer to such a case takes the machine down.
            is_memory_limited = self._limits_memory
            self._item_keys[item.id] = key.drop_cases(
                lambda c: c.needs_memory_limit and not is_memory_limited
            )
        return self._item_keys[item.id]

    def get_diagnosis_key(self, item: Item) -> DiagnosisKey:
        if self._printed and item.id not in self.varied_ids:
            return self._printed.get_diagnosis_key(self._printed.sheet.items[item.id])
        key = self.get_item_key(item)
        if self._builder and item.id not in self._diagnosis_keys:
            self._diagnosis_keys[item.id] = self._builder.build_diagnosis_key(item, key.cases)
        return self._diagnosis_keys.get(item.id, key.diagnosis_key)

    @property
    def defects(self) -> dict[str, str]:
        """By item, a defect of its reference, among the items whose keys have been built."""
        return {name: key.defects[0] for name, key in self._item_keys.items() if key.defects} | {
            item.id: f"The solution fails the test in cell {test.cell_number}: {test.defect}"
            for item in self.items
            if isinstance(item, TestedItem)
            for test in reversed(item.tests)
            if test.defect
        }

    def compute_reference(self, item: Item) -> Any:
        """Return the right answer to a value. A student copy cannot."""
        assert self._builder
        with self.course.enter_data_directory(item):
            return self._builder.compute_reference(item)

    def get_expected_value(self, item: Item) -> Any:
        """Return the value that the key of `item` was built from, or None if it needs none."""
        if self._printed and item.id not in self.varied_ids:
            return self._printed.get_expected_value(self._printed.sheet.items[item.id])
        assert self._builder
        cases = self.get_item_key(item).cases
        return self._builder.hashed_values.get(item.id, cases[0].expected if cases else None)

    def list_needed_items(self, answered: Iterable[str], used: Iterable[str] = ()) -> list[str]:
        """Return the ids of the selected items, of their sources, and those among `used`."""
        names = {item.id for item in self.items}
        if self.sheet.notebook:
            for task in reversed(self.sheet.notebook.tasks):
                names.update(task.sources if task.id in names else ())
        elif len(names) < len(self.sheet.items):
            for item in map(self.sheet.items.__getitem__, names.intersection(answered)):
                if item.is_automatic:
                    names.update(self.get_item_key(item).sources, item.condition_sources)
            names.update(used)
        return [name for name in self.sheet.items if name in names]

    def select(self, ids: Iterable[str]) -> "SheetKey":
        """Return a key for the items `ids`, which shares what this one has built."""
        key = copy.copy(self)
        key.items = [self.sheet.items[name] for name in ids]
        return key

    def get_question(self, name: str) -> Question:
        """Return what the student's process is asked for the item `name`. It holds no answer."""
        if self._printed and name not in self.varied_ids:
            return self._printed.get_question(name)
        if name not in self._questions:
            item = self.sheet.items[name]
            cases = self.get_item_key(item).cases if item.is_automatic else []
            seconds = item.seconds or self.sheet.limits.item_seconds
            question = item.build_question(cases, seconds)
            size = sum(len(call.arguments) for call in question.calls)
            size += sum(
                _count_bytes(case.expected) * (1 + len(item.list_other_calls(case)))
                for case in cases
            )
            procedure = replace(question.procedure, provided_names=self.sheet.provided_names)
            self._questions[name] = replace(
                question, procedure=procedure, max_bytes=question.max_bytes + _RESULT_GROWTH * size
            )
        return self._questions[name]

    def find_preloads(self, name: str) -> frozenset[str]:
        """Return the libraries of `MUST_PRELOAD` that decoding the question `name` imports."""
        question = self.get_question(name)
        if not any(map(sys.modules.get, MUST_PRELOAD)):  # it was encoded from live objects
            return frozenset()
        encoded = filter(None, [question.procedure.use, *(c.arguments for c in question.calls)])
        return MUST_PRELOAD & set().union(*map(exact.find_required_packages, encoded))

    def compute_carried_answers(
        self, item: Item, earlier: Mapping[str, EarlierValue]
    ) -> list[MistakeKey]:
        """Return what would follow for `item` from the student's `earlier` values."""
        key = self.get_item_key(item)
        wrong = {name: source.value for name, source in earlier.items() if not source.is_right}
        if self._builder:
            right = {name: source.value for name, source in earlier.items() if source.is_right}
            return self._builder.compute_carried_answers(item, key.cases, wrong, right)
        items = self.course.items[self.sheet.name]
        return [
            mistake
            for consequence in key.consequences
            if consequence.earlier_hashes.keys() == wrong.keys()
            and all(
                items[n].match_hashes(wrong[n], s) for n, s in consequence.earlier_hashes.items()
            )
            for mistake in consequence.mistakes
        ]

    @cached_property
    def _stored_keys(self) -> dict[str, bytes]:
        sheets = exact.decode((self.course.root / PRACTICE_KEY).read_bytes())
        stored: dict[str, bytes] = sheets[self.sheet.name][self.seed]
        return stored

    def _read_stored_key(self, item: Item) -> ItemKey:
        if self._stored_variant:
            return self._stored_variant.keys[item.id]
        return exact.decode_as(zlib.decompress(self._stored_keys[item.id]), ItemKey)


def _count_bytes(expected: Any) -> int:
    with suppress(TypeError, ValueError):  # a custom answer type may give anything
        return int(flatten_numbers(expected).nbytes)
    return 0


def build_practice_key(
    course: Course, released: list[Sheet], defects: dict[str, str] | None = None
) -> bytes:
    """Return the key that a student copy holds. Defects of references are added to `defects`."""
    sheets: dict[str, list[dict[str, bytes]]] = {}
    for name, seed in product((sheet.name for sheet in released), PRACTICE_SEEDS):
        builder = KeyBuilder(course, name, seed)
        automatic_items = [item for item in course.items[name].values() if item.is_automatic]
        keys = {}
        for item in automatic_items:
            key = builder.build(item)
            keys[item.id] = zlib.compress(exact.encode(_build_public_key(item, key, builder)))
            if key.defects and defects is not None:
                defects.setdefault(item.id, key.defects[0])
        sheets.setdefault(name, []).append(keys)
    return exact.encode(sheets)


def list_stored_keys(practice_key: bytes) -> list[bytes]:
    """Return each encoded `ItemKey` of `practice_key`."""
    by_item = (keys for by_seed in exact.decode(practice_key).values() for keys in by_seed)
    return [zlib.decompress(key) for keys in by_item for key in keys.values()]


def _build_public_key(item: Item, key: ItemKey, builder: KeyBuilder) -> ItemKey:
    """Return what a student copy may hold of `key`."""
    if not key.cases:  # tests or a person decide
        return ItemKey([], held_back=True)
    if item.held_back:
        return item.build_held_back_key(key)
    cases = [case for case in key.cases if not case.printed_data]
    public = item.build_public_key(key)
    if public.held_back or not public.cases:
        return replace(public, held_back=True)
    return replace(
        public,
        consequences=builder.tabulate_consequences(item, cases),
        encrypted_labels=builder.encrypt_labels(item, key),
        diagnosis_key=builder.build_diagnosis_key(item, cases),
    )
