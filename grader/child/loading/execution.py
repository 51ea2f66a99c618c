"""Runs one compiled statement, within an event loop where a notebook's would have one."""

import inspect
import sys
from functools import cache
from types import CodeType
from typing import Any


def execute_code(code: CodeType, global_names: dict[str, Any], needs_event_loop: bool) -> None:
    if needs_event_loop:
        _ensure_event_loop().run_until_complete(_execute_async(code, global_names))
        return
    if "asyncio" in sys.modules and "get_event_loop" in code.co_names:
        _ensure_event_loop()
    exec(code, global_names)


async def _execute_async(code: CodeType, global_names: dict[str, Any]) -> None:
    result = eval(code, global_names)
    if code.co_flags & inspect.CO_COROUTINE:
        await result


def _ensure_event_loop() -> Any:
    """Set and return the loop that all statements share, so one can await another's task."""
    import asyncio

    if _get_cached_loop().is_closed():
        _get_cached_loop.cache_clear()
    asyncio.set_event_loop(_get_cached_loop())  # again, since `asyncio.run` unsets it
    return _get_cached_loop()


@cache
def _get_cached_loop() -> Any:
    import asyncio

    return asyncio.new_event_loop()
