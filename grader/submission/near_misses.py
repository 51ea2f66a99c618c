"""Finds code that was probably meant as an answer, but is misspelled, nested or never run."""

import difflib
import re
from collections.abc import Iterable, Iterator

from grader.analysis.codebase import Codebase
from grader.model.program import Program
from grader.model.submission import NearMiss

_NESTED_DEFINITION = re.compile(r"^[ \t]+(?:def )?(\w+)(?:\(.*:$| = )", re.M)
_DEFINITION = r"(?:(?:def|class) (\w+)[(:]|(\w+) = (?!\.\.\.))"
_DEFINITION_IN_PROSE = re.compile(rf"^[ \t]*{_DEFINITION}", re.M)
_DEFINITION_IN_COMMENT = re.compile(rf"^# ?{_DEFINITION}", re.M)


def iter_near_misses(
    codebase: Codebase, programs: list[Program], items: tuple[str, ...]
) -> Iterator[tuple[str, NearMiss]]:
    """Yield an item id and a hint for each misspelled, nested or unexecuted definition."""
    for program in programs:
        for name, statement in sorted(codebase.find_definitions(program.path).items()):
            yield from find_misspellings([name], items)
            if statement.role == "definition":
                for nested_name in set(_NESTED_DEFINITION.findall(statement.source)).intersection(
                    items
                ):
                    hint = f"You define it inside {name}: move it to the top level."
                    yield nested_name, NearMiss("nested", hint)
        document = codebase.documents[program.path]
        for name in _find_defined_items(_DEFINITION_IN_COMMENT, document.sources.values(), items):
            yield name, NearMiss("not-code", "Its definition is commented out.")
        container = "a string" if document.is_script else "a Markdown or raw cell"
        prose = (block.text for block in document.blocks if block.kind == "prose")
        for name in _find_defined_items(_DEFINITION_IN_PROSE, prose, items):
            yield name, NearMiss("not-code", f"It is defined in {container}, which is not run.")


def find_misspellings(
    names: Iterable[str], items: tuple[str, ...]
) -> Iterator[tuple[str, NearMiss]]:
    """Yield an item id and a hint for each of `names` that nearly spells one of `items`."""
    for name in names:
        if len(name) > 3 and name not in items:
            for item in difflib.get_close_matches(name.lower(), items, n=1, cutoff=0.8):
                yield item, NearMiss("misspelt", f"You define {name}: should that be {item}?")


def _find_defined_items(
    pattern: re.Pattern[str], texts: Iterable[str], items: tuple[str, ...]
) -> set[str]:
    matches = (match for text in texts for match in pattern.findall(text))
    return {function or variable for function, variable in matches}.intersection(items)
