"""The size of a class's store, and the cost of an idle regrade."""

from pathlib import Path

from benchmarks.classes import write_class
from benchmarks.measure import GRADE, measure_command, measure_medians, print_result

CLASS_SIZE = 1000
ALLOWED_BYTES_PER_STUDENT = 50_000  # beside 1.2 times the submitted bytes


def measure_store(directory: Path) -> None:
    source, results = write_class(directory / "class", "mixed", CLASS_SIZE), directory / "results"

    def run_batch() -> float:
        return measure_command(
            GRADE, "batch", source, "--out", results, "--jobs", 2, "--seed", 1
        ).wall

    first_seconds, (regrade_seconds,) = run_batch(), measure_medians(run_batch, runs=5)
    print_result(f"first batch of {CLASS_SIZE:,}", f"{first_seconds:.1f} s")
    print_result(
        "unchanged regrade",
        f"{regrade_seconds:.2f} s, 1/{first_seconds / regrade_seconds:.0f} of the first run",
    )
    submitted_bytes = sum(map(len, {path.read_bytes() for path in source.iterdir()}))
    size, max_size = (
        (results / "results.sqlite").stat().st_size,
        1.2 * submitted_bytes + CLASS_SIZE * ALLOWED_BYTES_PER_STUDENT,
    )
    print_result("distinct bytes handed in", f"{submitted_bytes / 1e6:.1f} MB")
    print_result("store", f"{size / 1e6:.1f} MB, of {max_size / 1e6:.1f} MB allowed")
