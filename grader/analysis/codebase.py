"""Indexes a submission's code files: their definitions, and the files that they import or run."""

import posixpath
import re
import sys
from collections.abc import Collection, Mapping
from functools import cached_property

from msgspec.structs import replace

from grader.analysis.bindings import is_same_code
from grader.analysis.installer import remove_installer
from grader.analysis.statements import split_program
from grader.files.archives import CODE_SUFFIXES, has_suffix
from grader.model.errors import SubmissionError
from grader.model.program import Program, Statement
from grader.model.submission import Files
from grader.model.variants import find_recorded_variants
from grader.parsing.documents import read_document
from grader.parsing.text import Document

MAX_PARSE_COST = 8_000_000  # of all parsed files together
MAX_FILES_FOLLOWED = 200  # through imports and %run, to bound the recursion
MAX_UNFILTERED_FILES = 20  # up to this many, files that mention no item are parsed too
_PATH_CHANGE = re.compile(r"\b(?:path|Path|chdir|cd)\b")  # may change the import path
Definitions = dict[str, Statement]


class Codebase:
    """A submission's `files`, of which only those relevant to the item `names` are ever parsed."""

    def __init__(self, files: Files, names: Mapping[str, Collection[str]]) -> None:
        """`names` maps each item to its starters' code, which unchanged is no answer."""
        self.files = files
        self._item_names = names
        self.documents: dict[str, Document] = {}
        self.read_errors: dict[str, SubmissionError] = {}
        self._parse_cost = 0
        self._programs: dict[str, Program] = {}
        self._definitions: dict[str, Definitions] = {}
        self._dependencies: dict[str, set[str]] = {}
        for path, file in files.items():
            if has_suffix(path, *CODE_SUFFIXES):
                try:
                    self.documents[path] = read_document(path, file.data)
                except SubmissionError as error:
                    self.read_errors[path] = error

    def load_program(self, path: str) -> Program:
        """Parse `path` once. Raise `SubmissionError` if the total cost is over the limit."""
        if path not in self._programs:
            document = self.documents[path]
            self._parse_cost += document.parse_cost
            if self._parse_cost > MAX_PARSE_COST:
                raise SubmissionError(
                    "The submission has too much code to grade: submit only this homework's files."
                )
            program = split_program(path, document.sources)
            statements = map(self._reclassify_starter_code, program.statements)
            self._programs[path] = replace(
                program,
                statements=remove_installer(list(statements)),
                completed_cells=document.completed_cells,
                completed_in_order=document.completed_in_order,
            )
        return self._programs[path]

    def _reclassify_starter_code(self, statement: Statement) -> Statement:
        """Return `statement` as a placeholder if it is an item's starter code, comments aside."""
        name = statement.defines[0] if statement.role == "definition" else ""
        if is_same_code(statement.source, self._item_names.get(name, ())):
            return replace(statement, role="placeholder")
        return statement

    @cached_property
    def candidate_paths(self) -> list[str]:
        """The files that may hold answers. In a large submission, they must name an item.

        In a small one every file counts, since a notebook may import its answers from a module.
        """
        parse_cost = sum(document.parse_cost for document in self.documents.values())
        if len(self.documents) <= MAX_UNFILTERED_FILES and parse_cost <= MAX_PARSE_COST / 8:
            return list(self.documents)
        return [path for path in self.documents if self.find_mentioned_items(path)]

    def find_mentioned_items(self, path: str) -> set[str]:
        """Return the item names that occur in the code, or else the raw bytes, of `path`."""
        if path not in self.documents:
            return {name for name in self._item_names if name.encode() in self.files[path].data}
        text = "\n".join(self.documents[path].sources.values())
        return {name for name in self._item_names if name in text}

    @cached_property
    def recorded_variants(self) -> list[str]:
        """The variants that the starters among the files record."""
        documents = self.documents.values()
        texts = (t for d in documents for t in (*d.sources.values(), *(b.text for b in d.blocks)))
        return find_recorded_variants(text for text in texts if "variant" in text)

    @cached_property
    def answered_items(self) -> set[str]:
        return {
            name
            for path in self.candidate_paths
            for name in self.find_definitions(path)
            if name in self._item_names
        }

    def find_definitions(self, path: str) -> Definitions:
        """Return each name's last definition in `path`, other than a placeholder.

        Imports of local modules and `%run` are followed.
        """
        if path in self._definitions:
            return self._definitions[path]
        definitions = self._definitions[path] = {}
        for statement in self.load_program(path).statements:
            should_follow = len(self._definitions) < MAX_FILES_FOLLOWED
            if should_follow:
                for script_path in self.list_run_targets(statement, path):
                    definitions.update(self.find_definitions(script_path))
            module_path = self._resolve_from_import(statement, path)
            if module_path and should_follow:
                definitions.update(
                    _select_imported_definitions(statement, self.find_definitions(module_path))
                )
            elif statement.role != "placeholder":
                definitions.update(dict.fromkeys(statement.defines, statement))
        return definitions

    def _resolve_from_import(self, statement: Statement, importer: str) -> str | None:
        """Return the submitted file that a `from ... import` statement reads, or None."""
        if statement.role == "import" and len(statement.imports) > 1:
            return self._resolve_module(statement.imports[0], importer)
        return None

    def _resolve_module(self, module: str, importer: str) -> str | None:
        """Return the submitted file that `module` refers to in the file `importer`, or None."""
        if module.partition(".")[0] in sys.stdlib_module_names:
            return None
        directory = posixpath.dirname(importer)
        stem = module.replace(".", "/")
        relative_paths = [f"{stem}.py", f"{stem}/__init__.py"]
        paths = [
            *(posixpath.join(directory, relative_path) for relative_path in relative_paths),
            *relative_paths,
        ]
        matches = (path for path in paths if path in self.documents and path != importer)
        return next(matches, None) or self._find_in_mentioned_directory(relative_paths, importer)

    def _find_in_mentioned_directory(self, relative_paths: list[str], importer: str) -> str | None:
        """Return the only match for `relative_paths` in a directory that `importer` names, or None.

        Only statements that may change `sys.path` or the working directory are searched for the
        name.
        """
        directory_names = {
            path: posixpath.basename(path.removesuffix(f"/{relative_path}"))
            for path in self.documents
            for relative_path in relative_paths
            if path.endswith(f"/{relative_path}") and path != importer
        }
        if not directory_names:
            return None
        statements = self.load_program(importer).statements
        path_changing_source = " ".join(
            statement.source for statement in statements if _PATH_CHANGE.search(statement.source)
        )
        matches = [
            path
            for path, directory in directory_names.items()
            if _contains_word(path_changing_source, directory)
        ]
        return matches[0] if len(matches) == 1 else None

    def list_run_targets(self, statement: Statement, importer: str) -> list[str]:
        """Return every file that a `%run` in `statement` may mean, in any working directory."""
        if not statement.run_arguments:
            return []
        return [
            path
            for path in self.documents
            if path != importer
            and _get_stem(path)
            and _contains_word(statement.run_arguments, _get_stem(path))
        ]

    def find_local_modules(self, programs: list[Program]) -> dict[str, Program]:
        """Return the files that `programs` import or run, directly or indirectly, by path."""
        local_modules: dict[str, Program] = {}
        stack = list(programs)
        while stack:
            program = stack.pop()
            if program.path not in self._dependencies:
                self._dependencies[program.path] = self._find_direct_dependencies(program)
            for path in self._dependencies[program.path] - local_modules.keys():
                local_modules[path] = self.load_program(path)
                stack.append(local_modules[path])
        return dict(sorted(local_modules.items()))

    def _find_direct_dependencies(self, program: Program) -> set[str]:
        """Return the paths of the submitted files that `program` imports or names in `%run`."""
        modules = {name for statement in program.statements for name in statement.imports}
        paths = {self._resolve_module(module, program.path) for module in modules}
        for statement in program.statements:
            is_computed = "$" in statement.run_arguments or "{" in statement.run_arguments
            paths.update(
                self.candidate_paths
                if is_computed
                else self.list_run_targets(statement, program.path)
            )
        return {path for path in paths if path and path != program.path}


def list_imported_packages(name: str, data: bytes) -> set[str]:
    """Return the top-level modules that the code file `name` imports; none if it is unreadable."""
    try:
        program = split_program(name, read_document(name, data).sources)
    except SubmissionError:
        return set()
    modules = (module for statement in program.statements for module in statement.imports)
    return {module.partition(".")[0] for module in modules}


def _select_imported_definitions(
    from_import: Statement, module_definitions: Definitions
) -> Definitions:
    """Return the `module_definitions` that `from_import` binds, under their new names."""
    if from_import.defines == ("*",):
        return module_definitions
    original_name = from_import.imports[1].rpartition(".")[2]
    return (
        {from_import.defines[0]: module_definitions[original_name]}
        if original_name in module_definitions
        else {}
    )


def _get_stem(path: str) -> str:
    return posixpath.basename(path).rpartition(".")[0]


def _contains_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))
