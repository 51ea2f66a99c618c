"""Which items a variant changes, and what a student copy holds of each variant."""

import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from grader.answer_key.outputs import SolverRunner
from grader.course.items import Item
from grader.course.loader import Course
from grader.course.parameters import Values
from grader.model.answer_key import ItemKey
from grader.serialization import exact

if TYPE_CHECKING:
    from grader.answer_key.sheet_key import SheetKey

_PROBE_VARIANTS = "probe-1", "probe-2"


class StoredVariant(Struct, frozen=True):
    """One variant in a student copy. Nothing in it says whose it is."""

    parameters: dict[str, Values]
    keys: dict[str, ItemKey]  # of the automatic items that it changes
    varied_ids: list[str]


def encode_variant(variant: StoredVariant) -> bytes:
    return zlib.compress(exact.encode(variant))


def decode_variant(data: bytes) -> StoredVariant:
    return exact.decode_as(zlib.decompress(data), StoredVariant)


def find_varied_items(key: "SheetKey") -> frozenset[str]:
    """Return the ids of the items that depend on the parameters of the sheet of `key`.

    A general function does not, although its exercise does, so all variants share its key.
    """
    course, name = key.course, key.sheet.name
    probes = [
        course.create_variant(name, p, course.draw_parameters(name, p)) for p in _PROBE_VARIANTS
    ]
    return frozenset(
        item.id
        for item in course.items[name].values()
        if probes[0].items[name][item.id] is not item and not _is_general(item, key, probes)
    )


def _is_general(item: Item, key: "SheetKey", probes: Iterable[Course]) -> bool:
    """Return whether `item` is a function whose prompt and results are the same in `probes`."""
    if not item.takes_cases or key.sheet.notebook:
        return False
    cases = key.get_item_key(item).cases

    def describe_behaviour(course: Course) -> tuple[str, bytes]:
        own_item = course.items[key.sheet.name][item.id]
        solver = course.load_solution(own_item).solver
        assert solver
        with course.enter_data_directory(own_item):
            return own_item.prompt, exact.encode(
                SolverRunner(own_item, cases).compute_outputs(solver)
            )

    usual = describe_behaviour(key.course)
    return all(describe_behaviour(probe) == usual for probe in probes)
