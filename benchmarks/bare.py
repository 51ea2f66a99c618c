"""The minimum cost of a process per student, with no parsing, sandbox, judging or output.

Run as a script, with a pickle of the calls, the number of students for each style, and the styles.
"""

import gc
import os
import pickle
import sys
from pathlib import Path
from types import CodeType
from typing import Any


def _run_calls(code: CodeType, calls: list[Any]) -> None:
    functions: dict[str, Any] = {}
    exec(code, functions)
    for name, (arguments, keywords) in calls:
        functions[name](*arguments, **keywords)


def main(pickled_calls: str, students: str, *styles: str) -> None:
    if sys.platform != "linux":
        raise NotImplementedError
    gc.disable()
    calls = pickle.loads(Path(pickled_calls).read_bytes())
    for style in styles:
        code = compile(Path(style).read_bytes(), style, "exec")
        _run_calls(code, calls)  # the first student's, which imports the libraries for the others
        for _ in range(int(students) - 1):
            if not os.fork():
                _run_calls(code, calls)
                os._exit(0)
            assert os.wait()[1] == 0
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
