"""Loads a course from its directory, which is the same in a checkout, a wheel and `--course`."""

import copy
import inspect
import re
import weakref
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, chdir, nullcontext
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from types import ModuleType

from grader.course import provided
from grader.course.formats.importer import Importer
from grader.course.items import Item
from grader.course.notebooks.public import PUBLIC_NOTEBOOK_NAME
from grader.course.notebooks.sheet import NOTEBOOK_LIMITS, NotebookSheet
from grader.course.packages import list_course_modules
from grader.course.parameters import (
    PARAMETERS,
    VARIANT_VALUES,
    Generator,
    Values,
    draw_values,
    fill_module_template,
)
from grader.course.roots import PRACTICE_KEY, get_default_root, list_secret_paths
from grader.course.settings import FILE_NAME, ItemSettings, Settings
from grader.course.sheet import Exercise, Sheet, format_suggestion
from grader.course.solutions import Solution, get_solution
from grader.model.errors import CourseError, GraderError
from grader.model.grouping import group_pairs

_NUMBER = re.compile(r"[a-z]*_?0*(\d+)([a-z]?)(?:_|$)")


class Course:
    """The sheets and settings under `root`, or the built-in course. Solutions load on demand.

    `root` may be a notebook, which is then the only sheet. With `public_tests`, notebooks lack
    their hidden tests, as for students.
    """

    def __init__(self, root: Path | None = None, public_tests: bool = False) -> None:
        self.root = (root or get_default_root()).resolve()
        is_notebook = self.root.suffix.lower() == ".ipynb" and not self.root.is_dir()
        if is_notebook and not self.root.is_file():
            raise CourseError(f"There is no notebook named {root}.")
        self.directory = self.root.parent if is_notebook else self.root
        notebook_paths = {self.root.stem: self.root} if is_notebook else _find_notebooks(self.root)
        if not (notebook_paths or (self.root / "exercises").is_dir()):
            raise CourseError(
                f"{root} is not a course: it is no notebook, and has no exercises/ directory. "
                "`grade new` makes one."
            )
        self.named_root = str(root or "")  # as it was given; empty for the built-in course
        self.secret_paths = list_secret_paths(self.root)
        self.importer = Importer(self.root)
        self._settings = Settings(self.directory)
        self.title = self._settings.title or "Course"
        self._paths: dict[Item, Path] = {}
        self._solved_items: set[Item] = set()
        self._directories_with_data: set[Path] = set()
        directories = {
            p.parent.name: p.parent for p in self.root.glob("exercises/[!_.]*/[!_.]*.py")
        }
        names = sorted(directories.keys() | notebook_paths.keys())
        if not names:
            raise CourseError("The course has no exercise: add exercises/SHEET/ex01_NAME.py.")
        self.notebooks = {
            name: NotebookSheet(path, name, public_tests)
            for name, path in notebook_paths.items()
            if name not in directories or path.name == PUBLIC_NOTEBOOK_NAME
        }
        self._notebooks_by_item = {i: n for n in self.notebooks.values() for i in n.items.values()}
        imported = (name for n in self.notebooks.values() for name in n.notebook.packages)
        self.packages = list(dict.fromkeys([*self._settings.packages, *imported]))
        names.sort(key=[*self._settings.sheets, *names].index)
        unfiltered = {
            name: self._read_notebook_sheet(self.notebooks[name])
            if name in self.notebooks
            else self._read_sheet(directories[name])
            for name in names
        }
        if is_notebook:
            self.title = self._settings.title or unfiltered[self.root.stem].title
        if not self.is_student_copy:  # which may hold only some of the sheets
            self._check_settings(unfiltered)
        self._unfiltered = unfiltered
        self.sheets = {name: self._filter_items(sheet) for name, sheet in unfiltered.items()}
        self.items = {name: sheet.items for name, sheet in unfiltered.items()}  # skipped ones too

    @cached_property
    def is_student_copy(self) -> bool:
        return (self.root / PRACTICE_KEY).exists() and not (self.root / "solutions").is_dir()

    def require_solutions(self, task: str) -> None:
        """Raise `GraderError`, naming `task`, if this is a student copy."""
        if self.is_student_copy:
            raise GraderError(f"{task} needs the instructor's copy; this is a student copy.")

    def get_sheet(self, name: str) -> Sheet:
        for sheet_name, sheet in self.sheets.items():
            if sheet_name.casefold() == name.casefold():
                return sheet
        raise GraderError(f"There is no sheet {name}; the sheets are {', '.join(self.sheets)}.")

    def infer_sheet(
        self, answered: Collection[str], mentioned: Collection[str], only: Iterable[str | int] = ()
    ) -> Sheet:
        """Return the sheet with the most `answered` names, or else the most `mentioned` ones.

        Raises `GraderError` on a tie.
        """
        sheets = list(self.sheets.values())
        sheets = [sheet for sheet in sheets if all(map(sheet.find_items, only))] or sheets

        def count_matches(sheet: Sheet) -> list[int]:
            return [
                sum(name in sheet.answer_names for name in names) for names in (answered, mentioned)
            ]

        best, *others = sorted(sheets, key=count_matches, reverse=True)
        if others and count_matches(best) == count_matches(others[0]):
            reason = (
                "as many names of one sheet as of another"
                if any(count_matches(best))
                else "no item"
            )
            raise GraderError(
                f"The work defines {reason}, so its sheet is not clear: choose one of "
                f"{', '.join(self.sheets)} with --sheet (`grade list` shows their names)."
            )
        return best

    def load_solution(self, item: Item) -> Solution:
        """Import and return the solution of `item`. Nothing else loads from `solutions/`."""
        if item in self._notebooks_by_item:
            return self._notebooks_by_item[item].load_solution(item)
        if item in self._solved_items:
            return get_solution(item)
        path = self.root / "solutions" / self._paths[item].relative_to(self.root / "exercises")
        name = path.relative_to(self.root).as_posix()
        if not path.exists():
            raise CourseError(f"{name} is missing: add it, with the solution of {item.id}.")
        with self.enter_data_directory(item):
            self.importer.load(path)
        solution = get_solution(item)
        if not (solution.solver if item.is_automatic else solution.criteria):
            fix = f"@solves({item.id})" if item.is_automatic else f"rubric({item.id}, ...)"
            raise CourseError(f"{name} has nothing for {item.id}: add `{fix}`.")
        self._solved_items.add(item)
        return solution

    def draw_parameters(self, sheet: str, variant: str) -> dict[str, Values]:
        """Return the values that the generators of `sheet` draw for `variant`, by key."""
        if sheet in self.notebooks:
            drawn = self.notebooks[sheet].draw_parameters(variant)
        else:
            for item in self.items[sheet].values():
                self.load_solution(item)
            drawn = {}
            for module in self.importer.modules.values():
                for key, declared in vars(module).get(PARAMETERS, {}).items():
                    if declared._generator and self._is_in_sheet(declared._generator, sheet):
                        with self.importer.locate_errors():
                            names, seed_text = set(vars(declared)), f"{variant}/{key}"
                            drawn[key] = draw_values(declared._generator, names, seed_text)
        return drawn

    def _is_in_sheet(self, generator: Generator, sheet: str) -> bool:
        directory = generator.__module__.split(".")[2]
        return directory == sheet or directory not in self.sheets

    def create_variant(self, sheet: str, variant: str, parameters: dict[str, Values]) -> "Course":
        """Return this course with `parameters` in `sheet`. Unaffected items are shared with it."""
        _ = self.sources, self.figures  # so that the copy shares them
        course = copy.copy(self)
        vars(course).pop("half_written_starters", None)
        if sheet in self.notebooks:
            notebook = self.notebooks[sheet].create_variant(parameters)
            course.notebooks = self.notebooks | {sheet: notebook}
            course._notebooks_by_item = self._notebooks_by_item | dict.fromkeys(
                notebook.items.values(), notebook
            )
            unfiltered = course._read_notebook_sheet(notebook)
        else:
            changed = (key.partition("#")[0] for key in parameters)
            course.importer = self.importer.fork(changed, {VARIANT_VALUES: parameters})
            weakref.finalize(course, course.importer.close).atexit = False
            course._paths, course._solved_items = dict(self._paths), set(self._solved_items)
            unfiltered = course._read_sheet(
                self.root / "exercises" / sheet, self._unfiltered[sheet]
            )
        unfiltered = replace(unfiltered, variant=variant, limits=self.sheets[sheet].limits)
        course.sheets = self.sheets | {sheet: self._filter_items(unfiltered)}
        course.items = self.items | {sheet: unfiltered.items}
        return course

    def enter_data_directory(self, item: Item) -> AbstractContextManager[None]:
        """Return a context in which the course's code can open the data files of `item` by name."""
        if item in self._notebooks_by_item:
            return self._notebooks_by_item[item].enter_context(item)
        directory = self._paths[item].parent
        return chdir(directory) if directory in self._directories_with_data else nullcontext()

    def read_files(self, *directories: str) -> dict[str, bytes]:
        """Return the settings file and the files under `directories`, by their path in a course.

        Of a notebook's directory, only the files that belong to the sheet are read.
        """
        paths = [
            self.directory / FILE_NAME,
            *(p for f in directories for p in self.root.glob(f"{f}/**/*")),
        ]
        named = {path.relative_to(self.directory).as_posix(): path for path in sorted(paths)}
        files = {
            name: path.read_bytes()
            for name, path in named.items()
            if path.is_file()
            and not re.search(r"/(__pycache__|\.)", name)
            and self.notebooks.keys().isdisjoint(name.split("/")[1:2])
        }
        for notebook in self.notebooks.values():
            files |= {n: d for n, d in notebook.read_files().items() if n.startswith(directories)}
        return files

    @cached_property
    def figures(self) -> set[bytes]:
        """The content of the figures in the starters, which are not a student's answer."""
        exercises = (exercise for sheet in self.sheets.values() for exercise in sheet.exercises)
        return {
            path.read_bytes()
            for exercise in exercises
            for path in exercise.figures
            if path.exists()
        }

    @cached_property
    def modules(self) -> frozenset[str]:
        """The modules of the course's packages, which may be imported before a student's code."""
        cells = (cell for source in self.notebooks.values() for cell in source.notebook.cells)
        given = [cell.starter or "" for cell in cells if cell.kind == "code"]
        given += [sheet.provided_code for sheet in self.sheets.values()]
        return list_course_modules(self.packages, "\n".join(given))

    @cached_property
    def half_written_starters(self) -> dict[str, list[str]]:
        """For every item id, each sheet's starter code for it that is more than a placeholder."""
        starters: dict[str, list[str]] = {}
        for sheet in self.sheets.values():
            for name in sorted(sheet.answer_names) if sheet.notebook else sheet.items:
                code = "" if sheet.notebook else sheet.items[name].starter_code
                starters.setdefault(name, []).extend(filter(None, [code]))
        return starters

    @cached_property
    def sources(self) -> dict[str, bytes]:
        return self.read_files("exercises", "solutions")

    def compute_fingerprint(self, sheet: Sheet) -> str:
        """Return a digest of every file that can affect a grade on `sheet`."""
        digest = sha256()
        for name, data in self.sources.items():
            directory = name.split("/")[1:2]
            if not directory:  # the settings, whose weights for the term change no grade
                digest.update(re.sub(rb"(?m)^\[total\b.*(\n(?!\[).*)*", b"", data).strip())
            elif directory[0] == sheet.name or directory[0] not in self.sheets:
                digest.update(name.encode() + data)
        return digest.hexdigest()[:16]

    def _read_sheet(self, directory: Path, printed: Sheet | None = None) -> Sheet:
        """Import the exercise modules in `directory`, and return their sheet with all its items.

        A variant shares with the `printed` sheet each exercise that was not imported again.
        """
        known = {exercise.path: exercise for exercise in printed.exercises} if printed else {}
        paths = list(known) or sorted(directory.glob("[!_.]*.py"), key=self._parse_exercise_number)
        modules = {path: self.importer.load(path) for path in paths}
        exercises: list[Exercise] = []
        provided_code: list[str] = []
        for path, module in modules.items():
            if known and not self.importer.has_imported(module):
                exercises.append(known[path])
                provided_code += known[path].provided_code
                continue
            number = "".join(map(str, self._parse_exercise_number(path)))
            items = self._find_items(module)
            for item, name in items.items():
                if any(name == other.id for exercise in exercises for other in exercise.items):
                    raise CourseError(
                        f"{self._format_path(path)}: {name} is already an item; rename it."
                    )
                self._register_item(item, name, number, directory.name)
                self._paths[item] = path
            title, _, introduction = inspect.cleandoc(module.__doc__ or path.stem).partition("\n")
            demonstrations = vars(module).get("__demonstrations__", [])
            with self.importer.locate_errors(self._format_path(path)):
                title = fill_module_template(title, vars(module))
                introduction = fill_module_template(introduction, vars(module))
                for item in items:
                    item.prompt = fill_module_template(item.prompt, vars(module))
                statements = provided.list_provided_code(module)
                mentioned_code, starter_errors = provided.list_mentioned_code(
                    module, _find_mentioned_names(introduction, items)
                )
                statements += mentioned_code
                for owner in (*items, *demonstrations):
                    statements += owner.list_provided_code()
            statements = [text for text in dict.fromkeys(statements) if text not in provided_code]
            provided_code += statements
            exercises.append(
                Exercise(
                    number,
                    title.rstrip("."),
                    introduction.strip(),
                    [*items],
                    path,
                    statements,
                    demonstrations,
                    starter_errors,
                )
            )
        data_files = (
            printed.data_files if printed else provided.read_data_files(directory, modules.values())
        )
        if data_files:
            self._directories_with_data.add(directory)
        title = self._settings.get_sheet_settings(directory.name).title or directory.name
        code = "\n\n\n".join(provided_code)
        limits = self._settings.get_limits(directory.name)
        return Sheet(directory.name, title, exercises, limits, data_files, code)

    def _read_notebook_sheet(self, source: NotebookSheet) -> Sheet:
        name, exercises = source.name, source.list_exercises()
        for exercise in exercises:
            for item in exercise.items:
                self._register_item(item, item.id, exercise.number, name)
        return Sheet(
            name,
            self._settings.get_sheet_settings(name).title or source.title,
            exercises,
            self._settings.get_limits(name, NOTEBOOK_LIMITS),
            source.files.public,
            notebook=source.notebook,
            secret_files=source.files.secret,
            carries_under_tests=self._settings.carries_under_tests(name),
        )

    def _find_items(self, module: ModuleType) -> dict[Item, str]:
        """Return the items of `module` and their names, except those from another exercise."""
        items: dict[Item, str] = {}
        for name, item in vars(module).items():
            if isinstance(item, Item) and item not in self._paths:
                is_from_shared_module = item.module.rpartition(".")[2].startswith("_")
                if item.module == module.__name__ or is_from_shared_module:
                    items.setdefault(item, name)
        return items

    def _format_path(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _parse_exercise_number(self, path: Path) -> tuple[int, str]:
        match = _NUMBER.match(path.stem)
        if not match:
            raise CourseError(
                f"{self._format_path(path)} has no number: name it like ex01_{path.name}, "
                "or start its name with _ if it is a helper."
            )
        return int(match[1]), match[2]

    def _register_item(self, item: Item, name: str, number: str, sheet: str) -> None:
        """Give `item` its id and exercise `number`, and apply its settings from grader.toml."""
        by_item = self._settings.items | self._settings.get_sheet_settings(sheet).items
        settings = by_item.get(name, ItemSettings())
        item.id, item.exercise = name, number
        item.points = float(item.points if settings.points is None else settings.points)
        item.extra_credit = settings.extra_credit
        item.seconds = settings.seconds or item.seconds
        item.held_back = item.held_back if settings.held_back is None else settings.held_back
        # A notebook's item has its type, which decides this, only once its solution has run.
        item.held_back |= item not in self._notebooks_by_item and item.must_be_held_back

    def _check_settings(self, sheets: dict[str, Sheet]) -> None:
        """Raise `CourseError` if grader.toml names an unknown or ambiguous sheet or item."""
        if self.root.is_file():  # the settings beside a notebook may be for its neighbours too
            self._require_known(
                "item",
                self._settings.get_sheet_settings(self.root.stem).items,
                sheets[self.root.stem].items,
            )
            if len(list(self.directory.glob("*.ipynb"))) > 1:
                return
        ids = [name for sheet in sheets.values() for name in sheet.items]
        self._require_known("sheet", self._settings.sheets, sheets)
        self._require_known("item", self._settings.items, ids)
        for sheet in sheets.values():
            self._require_known(
                "item", self._settings.get_sheet_settings(sheet.name).items, sheet.items
            )
        for name in self._settings.items:
            owners = [sheet.name for sheet in sheets.values() if name in sheet.items]
            if len(owners) > 1:
                fix = f"write [sheets.{owners[0]}.items.{name}]"
                raise self._settings.create_error(
                    name, f"{' and '.join(owners)} each have an item {name}: {fix}."
                )

    def _require_known(self, noun: str, names: Iterable[str], known: Collection[str]) -> None:
        if unknown := set(names) - set(known):
            name = min(unknown)
            fix = format_suggestion(name, known) or " Remove it."
            raise self._settings.create_error(name, f"there is no {noun} {name}.{fix}")

    def _filter_items(self, sheet: Sheet) -> Sheet:
        """Return `sheet` with only the items that its `only` and `skip` settings leave."""
        settings = self._settings.get_sheet_settings(sheet.name)
        for name in (*settings.only, *settings.skip):
            if not sheet.find_items(name):
                fix = format_suggestion(str(name), sheet.items) or " Remove it."
                raise self._settings.create_error(str(name), f"{sheet.name} has no {name}.{fix}")
        skipped = {item for name in settings.skip for item in sheet.find_items(name)}
        kept = set(sheet.select_items(settings.only)) - skipped
        exercises = []
        for exercise in sheet.exercises:
            if items := [item for item in exercise.items if item in kept]:
                exercises.append(replace(exercise, items=items))
        return replace(sheet, exercises=exercises)


def _find_notebooks(root: Path) -> dict[str, Path]:
    """Return the notebook of each sheet that is one, by the sheet's name."""
    notebooks = {p.parent.name: p for p in root.glob(f"exercises/*/{PUBLIC_NOTEBOOK_NAME}")}
    for name, paths in group_pairs(
        (path.parent.name, path) for path in sorted(root.glob("solutions/[!_.]*/[!_.]*.ipynb"))
    ).items():
        if len(paths) > 1 and not (root / "exercises" / name).is_dir():
            raise CourseError(
                f"solutions/{name} has {len(paths)} notebooks: give each its own directory, or "
                "start a name with _ to leave it out."
            )
        notebooks[name] = paths[0]
    return notebooks


def _find_mentioned_names(introduction: str, items: Collection[Item]) -> set[str]:
    """Return the names in backticks in `introduction` and in prompts, except items' parameters."""

    def find_names(text: str) -> set[str]:
        code = " ".join(re.findall(r"`([^`]+)`", text))
        return set(re.findall(r"(?<![\w.])[A-Za-z]\w*", code))

    return find_names(introduction).union(
        *(find_names(item.prompt) - set(item.parameters) for item in items)
    )
