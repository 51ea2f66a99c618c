"""Subscribes to `sys.monitoring` events."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

_TOOL_IDS = 3, 4  # those that Python does not reserve for debuggers, coverage and profilers


@contextmanager
def monitor_events(callbacks: Mapping[int, Callable[..., object]]) -> Iterator[None]:
    """Call each of `callbacks` at its event, in all code and all threads."""
    tool_id = next(tool_id for tool_id in _TOOL_IDS if sys.monitoring.get_tool(tool_id) is None)
    sys.monitoring.use_tool_id(tool_id, "svm-grader")
    for event, callback in callbacks.items():
        sys.monitoring.register_callback(tool_id, event, callback)
    sys.monitoring.set_events(tool_id, sum(callbacks))
    try:
        yield
    finally:
        sys.monitoring.set_events(tool_id, 0)
        for event in callbacks:
            sys.monitoring.register_callback(tool_id, event, None)
        sys.monitoring.free_tool_id(tool_id)
