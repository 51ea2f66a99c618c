"""Options that several commands take."""

from pathlib import Path

import click


class _VariantName(click.ParamType):  # type: ignore[type-arg]  # not generic in click 8.1
    name = "variant"

    def convert(self, value: str, _parameter: object, _context: object) -> str:
        from grader.model.variants import require_variant_name

        require_variant_name(value)
        return value.lower()


PATH = click.Path(path_type=Path)
SEED = click.IntRange(0, 2**63 - 1)
course = click.option(
    "--course",
    "root",
    type=PATH,
    help="Use this course, a directory or a notebook, not the built-in one.",
)
unused_course = click.option(
    "--course", expose_value=False, metavar="DIR", help="Accepted, though not needed here."
)
sheet = click.option("--sheet", metavar="S", help="The sheet; `grade list` names them.")
variant = click.option(
    "--variant", type=_VariantName(), metavar="NAME", help="Other numbers, drawn for this name."
)
manifest = click.option(
    "--manifest", type=PATH, metavar="CSV", help="Each student's variant. Only staff may see it."
)
only = click.option(
    "--only", multiple=True, metavar="NAME", help="An item, or an exercise's number. Repeatable."
)
run_all = click.option(
    "--run-all", is_flag=True, help="Also run the statements that no answer depends on."
)
jobs = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Workers. [default: one for each CPU]"
)
