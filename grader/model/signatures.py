"""Reads function signatures on every supported version of Python."""

import inspect
import sys
from typing import Any


def get_signature(function: Any) -> inspect.Signature:
    """Return the signature of `function`, whose annotations may name what is not defined."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)
