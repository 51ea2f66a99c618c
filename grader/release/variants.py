"""The variants of a release: one for the class, or one for each student or team."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec import Struct, msgpack

from grader.answer_key.sheet_key import PRACTICE_SEEDS, SheetKey
from grader.answer_key.variants import StoredVariant, encode_variant
from grader.course.loader import Course
from grader.course.notebooks.public import PUBLIC_NOTEBOOK_NAME
from grader.course.sheet import Sheet
from grader.files.atomic import write_atomically
from grader.files.safe_names import make_file_stems
from grader.gradebook.records import AssignedVariant
from grader.gradebook.roster.manifest import encode_manifest, extend_manifest, read_manifest
from grader.gradebook.roster.parsing import read_roster
from grader.model.errors import CourseError, GraderError
from grader.release.notebooks import encode_public_notebook
from grader.runner.launchers import Launcher

ASSIGNMENT_NAME = "variants.json"  # in an autograder


class Assignment(Struct, frozen=True):
    """Who gets which numbers. With neither field, everyone has the printed ones."""

    variant: str = ""
    manifest: list[AssignedVariant] = []

    def map_directories(self) -> dict[str, str]:
        """Return the variant of each directory of starters, by its path in a hand-out."""
        if not self.manifest:
            return {"": self.variant}
        owners = {entry.student.group or entry.student.id: entry.variant for entry in self.manifest}
        return {
            f"starters/{stem}/": owners[owner] for owner, stem in make_file_stems(owners).items()
        }


def resolve_assignment(
    variant: str | None,
    roster_path: Path | None,
    manifest_path: Path | None,
    output_directory: Path,
) -> Assignment:
    """Return the assignment that the options give. A roster's new students extend the manifest."""
    if variant and (roster_path or manifest_path):
        raise GraderError("--variant is for a whole class: leave out --roster and --manifest.")
    if manifest_path is None:
        if roster_path:
            raise GraderError(
                "--roster needs --manifest FILE, which records each student's variant."
            )
        return Assignment(variant or "")
    if manifest_path.resolve().is_relative_to(output_directory.resolve()):
        raise GraderError("Only staff may see the manifest: keep it outside --out.")
    manifest = read_manifest(manifest_path) if manifest_path.exists() or not roster_path else []
    extended = extend_manifest(manifest, read_roster(roster_path)) if roster_path else manifest
    if not extended:
        raise GraderError(f"{roster_path or manifest_path} lists no student.")
    if extended != manifest:
        write_atomically(manifest_path, encode_manifest(extended))
    return Assignment(manifest=extended)


def list_varied_sheets(course: Course, sheets: list[Sheet], assignment: Assignment) -> list[Sheet]:
    """Return those of `sheets` to which `assignment` applies. Raises if it has none to apply to."""
    if assignment == Assignment():
        return []
    varied = [sheet for sheet in sheets if course.draw_parameters(sheet.name, "")]
    if not varied:
        raise GraderError(f"{sheets[0].name} has no variants: give it `parameters`, and `@varies`.")
    return varied


@dataclass
class VariantBuilder:
    """Builds the student copy's record of each variant of one sheet."""

    key: SheetKey
    launcher: Launcher
    defects: dict[str, str]
    encoded: dict[str, bytes] = field(default_factory=dict)  # by the variant's name

    def add_variant(self, name: str) -> SheetKey:
        """Record the variant `name`, and return its key."""
        key = self.key.get_variant(name)
        if name not in self.encoded:
            self._require_unexposed(key)
            items = [
                key.course.items[key.sheet.name][item_id] for item_id in sorted(key.varied_ids)
            ]
            keys = {item.id: key.build_public_key(item) for item in items if item.is_automatic}
            parameters = key.parameters
            if key.sheet.notebook:
                notebook = encode_public_notebook(
                    key.course, key.sheet, self.launcher, self.defects
                )
                parameters = {"": {PUBLIC_NOTEBOOK_NAME: notebook}}
            self.encoded[name] = encode_variant(
                StoredVariant(parameters, keys, sorted(key.varied_ids))
            )
        return key

    def _require_unexposed(self, key: SheetKey) -> None:
        """Raise `CourseError` if a practice case has the numbers that `key`'s variant prints."""
        for item_id, (case_count, practice_names) in self._shared_cases.items():
            item = key.course.items[key.sheet.name][item_id]
            generate_cases = key.course.load_solution(item).cases
            assert generate_cases
            with key.course.enter_data_directory(item):
                cases = list(islice(generate_cases(np.random.default_rng(0)), case_count))
            printed = (item.normalize_case(case) for case in cases if case.printed_data)
            if not practice_names.isdisjoint(map(item.compute_case_name, printed)):
                raise CourseError(
                    f"A practice case of {item.id} has the numbers of variant {key.sheet.variant}, "
                    "and would reveal its answers. Use cases that `@varies` cannot draw."
                )

    @cached_property
    def _shared_cases(self) -> dict[str, tuple[int, set[str]]]:
        """By unvaried item: its case count up to the last printed one, and its practice cases."""
        course, sheet, shared = self.key.course, self.key.sheet, {}
        keys = [SheetKey(course, sheet, seed, True) for seed in PRACTICE_SEEDS]
        for item in sheet.items.values():
            if not item.takes_cases or item.held_back or item.id in self.key.varied_ids:
                continue
            by_seed = [key.get_item_key(item).cases for key in keys]
            if ends := [n for n, case in enumerate(by_seed[0], 1) if case.printed_data]:
                practice = (case for cases in by_seed for case in cases if not case.printed_data)
                shared[item.id] = ends[-1], set(map(item.compute_case_name, practice))
        return shared


def encode_variants(builders: dict[str, VariantBuilder]) -> bytes:
    """Return the file of variants, sorted by name: the roster's order would tell whose each is."""
    return msgpack.encode({sheet: b.encoded for sheet, b in builders.items()}, order="sorted")
