"""The review page with 1,000 students, and the similarity search among 3,000."""

import ast
import random
import re
import shutil
import statistics
import subprocess
import sysconfig
import time
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from benchmarks.classes import build_notebook, write_class
from benchmarks.measure import GRADE, measure_command, print_result
from grader.batch.similarity import update_similar_pairs
from grader.course.loader import Course
from grader.gradebook.publishing import publish_results
from grader.gradebook.records import SubmissionRecord
from grader.gradebook.storage.connection import open_store
from grader.model.digests import compute_short_digest
from grader.model.submission import WrittenAnswer

ITEM = "ex10_proof"
GRADED_COUNT = 24  # the rest of a class get copies of their reports
COPIED_PAIR_COUNT = 10
LIBRARIES = "sympy", "scipy", "sklearn", "numpy", "matplotlib"
_TIME_NEXT_ANSWER_SCRIPT = """() => new Promise((resolve) => {
  const before = $("position").textContent, started = performance.now();
  for (const key of ["a", "Enter"]) {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
  const poll = () => (answer && $("position").textContent !== before
    ? setTimeout(() => resolve(performance.now() - started)) : requestAnimationFrame(poll));
  requestAnimationFrame(poll);
})"""


@cache
def collect_library_functions() -> list[tuple[str, str]]:
    """Return `(code, docstring)` of one function from each file of some libraries."""
    functions: dict[str, tuple[str, str]] = {}
    for package in LIBRARIES:
        for path in sorted(Path(sysconfig.get_path("purelib"), package).rglob("*.py")):
            for node in [] if "tests" in path.parts else ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.FunctionDef) and (prose := ast.get_docstring(node)):
                    node.body, node.decorator_list = node.body[1:], []
                    if 8 < (code := ast.unparse(node)).count("\n") < 60:
                        functions.setdefault(node.name, (code, prose.partition("\n\n")[0]))
                        break
    return random.Random(1).sample(list(functions.values()), len(functions))


def disguise_source(source: str) -> str:
    """Return `source` with other names, comments, and a statement that has no effect."""
    tree = ast.parse(source)
    local_names = {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)}
    local_names |= {
        n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store
    }
    names = {name: f"my_{n}" for n, name in enumerate(sorted(local_names))}
    renamed = re.sub(r"(?<![.\w])\w+", lambda word: names.get(word[0], word[0]), source)
    return renamed.replace(":\n", ":  # my own idea\n").replace("\n", "\n    unused = 0\n", 1)


def enlarge_results(graded: Path, results: Path, size: int, copied_pair_count: int = 0) -> Path:
    """Copy the results `graded` to `results`, and fill them up to `size` students.

    Each has an example's solutions and a proof of random words, and the first few hundred a unique
    function. The last `copied_pair_count` copy from the first: that function disguised, and the
    proof with every twelfth word changed.
    """
    shutil.copytree(graded, results)
    rng, functions = random.Random(1), collect_library_functions()
    words = [word for _, prose in functions for word in prose.split()]
    with open_store(results) as store:
        reports = [store.load_report(number) for number in range(1, GRADED_COUNT + 1)]
        for number in range(1, size + 1):
            stored = reports[number % GRADED_COUNT]
            assert stored
            cells = [
                c.source for c in build_notebook("mixed", number).cells if c.cell_type == "code"
            ]
            proof = random.Random(number).choices(words, k=120)
            if number > size - copied_pair_count:
                cells.append(disguise_source(functions[size - number][0]))
                proof = random.Random(size - number + 1).choices(words, k=120)
                proof[::12] = rng.choices(words, k=10)
            elif number <= len(functions):
                cells.append(functions[number - 1][0])
            text = r"Since $w^\top (x_1 - x_2) = 0$, " + " ".join(proof)
            items = [
                replace(result, answer_fingerprint=compute_short_digest(text))
                if result.id == ITEM
                else result
                for result in stored.report.items
            ]
            stored = replace(stored, report=replace(stored.report, items=items), files="")
            sources = {f"hw.ipynb, cell {n}": cell for n, cell in enumerate(cells, 1)}
            store.save_submission(number, SubmissionRecord(f"copy{number:04}"))
            store.save_report(number, stored, {ITEM: WrittenAnswer(text)}, sources)
            if number <= GRADED_COUNT:
                store.save_files(number, "", {})
    return results


def time_next_answer(results: Path) -> list[float]:
    """Return the seconds from each `a` and `Enter` until the next answer is rendered, at 2 Hz."""
    from playwright.sync_api import sync_playwright

    command = [str(GRADE), "review", str(results), "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(re.findall(r"http\S+", server.stdout.readline())[0] + f"mark/{ITEM}")
            page.wait_for_selector("#answer math")
            seconds = []
            for _ in range(30):
                time.sleep(0.5)
                seconds.append(page.evaluate(_TIME_NEXT_ANSWER_SCRIPT) / 1000)
            return seconds
        finally:
            server.terminate()


def measure_similarity(results: Path, size: int, batch_seconds: float) -> None:
    sheet = Course().get_sheet("ps4")
    with open_store(results) as store:
        started = time.process_time()
        update_similar_pairs(store, sheet)
        cpu_seconds = time.process_time() - started
        pairs = list(store.load_similar_pairs().values())
    fraction = cpu_seconds / batch_seconds
    print_result(
        f"alike pairs among {size:,}", f"{cpu_seconds:.1f} s of CPU, {fraction:.1%} of the batch's"
    )
    ranks = [n for n, pair in enumerate(pairs, 1) if pair.first + pair.second == size + 1]
    print_result("pairs listed, and the ranks of the planted ones", f"{len(pairs)}: {ranks}")


def measure_review(directory: Path) -> None:
    def run_batch(size: int) -> float:
        source = write_class(directory / f"class-{size}", "mixed", size)
        return measure_command(
            GRADE, "batch", source, "--out", directory / str(size), "--jobs", 1
        ).cpu

    # The difference leaves out start-up, which a large class pays only once.
    seconds_per_student = (run_batch(2 * GRADED_COUNT) - run_batch(GRADED_COUNT)) / GRADED_COUNT
    print_result("a batch's CPU time for one more student", f"{seconds_per_student * 1000:.0f} ms")
    graded = directory / str(GRADED_COUNT)
    for copied_pair_count in (0, COPIED_PAIR_COUNT):
        measure_similarity(
            enlarge_results(
                graded, directory / f"3000-{copied_pair_count}", 3000, copied_pair_count
            ),
            3000,
            3000 * seconds_per_student,
        )
    with open_store(enlarge_results(graded, directory / "1000", 1000)) as store:
        publish_results(store)
    seconds = time_next_answer(directory / "1000")
    median, slowest = statistics.median(seconds) * 1000, max(seconds) * 1000
    print_result(
        "review of 1,000: mark, and show the next", f"{median:.0f} ms, at most {slowest:.0f} ms"
    )
