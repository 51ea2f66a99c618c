"""Groups values by a key. Unlike `itertools.groupby`, it needs no sorting."""

from collections.abc import Iterable


def group_pairs[Key, Value](pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    """Return the values of `pairs`, listed by key in their original order."""
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
