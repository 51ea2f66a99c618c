"""Locates a course. It is cheap to import, so a run can start its child before anything else."""

from pathlib import Path

from grader.sandbox.paths import ENGINE_DIRECTORY

PRACTICE_KEY = "practice.key"
VARIANTS_KEY = "variants.key"


def get_default_root() -> Path:
    return (
        ENGINE_DIRECTORY / "bundled"
        if (ENGINE_DIRECTORY / "bundled").is_dir()
        else ENGINE_DIRECTORY.parent
    )


def list_secret_paths(root: Path | None) -> list[Path]:
    """Return the paths that student code must not read, in `root` and the built-in course."""
    roots = dict.fromkeys([get_default_root(), (root or get_default_root()).resolve()])
    paths = [
        directory / name
        for directory in roots
        for name in ("solutions", PRACTICE_KEY, VARIANTS_KEY)
    ]
    return [*paths, *filter(Path.is_file, roots)]  # a course may be one notebook
