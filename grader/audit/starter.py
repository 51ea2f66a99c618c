"""Checks that a starter is complete, gives no answer away, and cannot spoil a right one."""

import symtable
from collections.abc import Iterator
from itertools import chain

from grader.analysis.statements import split_program
from grader.answer_key.sheet_key import SheetKey
from grader.audit.harness import open_harness
from grader.course.items.functions import FunctionItem
from grader.course.loader import Course
from grader.course.sheet import Sheet
from grader.model.errors import CourseError
from grader.parsing.text import decode_text


def require_valid_starter(course: Course, sheet: Sheet) -> None:
    """Raise `CourseError` with every fault in the starter of `sheet`."""
    faults = [
        *(
            f"{exercise.path.name}: {message}"
            for exercise in sheet.exercises
            for message in exercise.starter_errors
        ),
        *_iter_name_conflicts(sheet),
        *_iter_solved_modules(sheet),
        *_iter_solved_items(course, sheet),
    ]
    if faults:
        raise CourseError("\n".join([f"The starter of {sheet.name} cannot be released.", *faults]))


def _iter_name_conflicts(sheet: Sheet) -> Iterator[str]:
    """Yield a message for each binding of a name that an item or other given code has."""
    owners = dict.fromkeys(sheet.items, "an item")
    for exercise in sheet.exercises:
        file_name = exercise.path.name
        for name in chain.from_iterable(map(_list_assigned_names, exercise.provided_code)):
            if name in owners:
                yield f"{file_name}: it gives {name}, which is {owners[name]}: rename one"
            owners[name] = f"given differently by {file_name}"
    for exercise in sheet.exercises:
        for demonstration in exercise.demonstrations:
            for name in sorted(owners.keys() & _list_assigned_names(demonstration.code)):
                yield (
                    f"{exercise.path.name}: the demonstration {demonstration.function.__name__} "
                    f"overwrites {name}, which is an item or is given: rename its variable"
                )


def _list_assigned_names(code: str) -> list[str]:
    symbols = symtable.symtable(code, "<starter>", "exec").get_symbols()
    return [symbol.get_name() for symbol in symbols if symbol.is_assigned()]


def _iter_solved_modules(sheet: Sheet) -> Iterator[str]:
    """Yield a message for each module that students get, and that defines an answer's name."""
    for path in (path for path in sheet.data_files if path.endswith(".py")):
        statements = split_program(path, {path: decode_text(sheet.data_files[path])}).statements
        names = (name for own in statements if own.role == "definition" for name in own.defines)
        for name in sorted(set(names) & set(sheet.answer_names)):
            yield f"{path}: students get this file, and it defines {name}: remove or rename that"


def _iter_solved_items(course: Course, sheet: Sheet) -> Iterator[str]:
    """Yield a message for each half-written function or class that earns points as it is."""
    items = [i for i in sheet.items.values() if isinstance(i, FunctionItem) and i.starter_code]
    if not items:
        return
    with open_harness(SheetKey(course, sheet, 0, limits_memory=False)) as harness:
        for item in items:
            if harness.judge(item, harness.run_solver(item, item.stub)).score:
                yield f"{item.id}: its body earns points as students get it: move it to solutions/"
