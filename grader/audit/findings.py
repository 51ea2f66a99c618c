"""What the audit of one sheet on one seed finds."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from grader.model.report import Result

MAX_TOLERANCE_RATIO = 0.5


FailureCode = Literal[
    "leak",
    "defect",
    "sign-dependent",
    "tolerance",
    "seed-dependent",
    "loses-points",
    "earns-points",
    "pending",
    "passes",
    "no-hint",
    "wrong-hint",
]


class AuditFailure(NamedTuple):
    """Those with the same `item`, `code` and `parameters` are one failure, on several seeds."""

    item: str
    seed: int
    code: FailureCode
    parameters: tuple[object, ...]  # such as the name of the answer that shows it
    message: str


class WrongAnswerId(NamedTuple):
    """A wrong answer whose score should be the same on every seed."""

    item: str
    name: str
    position: int = 0


@dataclass
class Findings:
    seed: int
    failures: list[AuditFailure] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)
    readings: dict[str, str] = field(default_factory=dict)  # of typed references, by item
    scores: dict[WrongAnswerId, float | None] = field(default_factory=dict)
    max_tolerance_ratio: tuple[float, str] = (0.0, "")  # and the answer that used it

    def record_failure(
        self, item: str, code: FailureCode, message: str, *parameters: object
    ) -> None:
        self.failures.append(AuditFailure(item, self.seed, code, parameters, message))

    def record_score(self, label: str, result: Result, index: int = 0) -> None:
        self.scores[WrongAnswerId(result.id, label, index)] = result.score

    def record_tolerance_ratios(self, item: str, label: str, ratios: list[float]) -> None:
        ratio = max(ratios, default=0)
        self.max_tolerance_ratio = max(self.max_tolerance_ratio, (ratio, f"{label} on {item}"))
        if ratio > MAX_TOLERANCE_RATIO:
            self.record_failure(
                item, "tolerance", f"{label} uses {ratio:.0%} of the tolerance", label
            )


def find_seed_dependent_scores(by_seed: list[Findings]) -> list[AuditFailure]:
    """Return a failure for each score that differs from that on the first seed of `by_seed`."""
    first: dict[WrongAnswerId, tuple[int, float | None]] = {}
    failures = []
    for findings in by_seed:
        for subject, score in findings.scores.items():
            seed, usual = first.setdefault(subject, (findings.seed, score))
            if score != usual:
                message = (
                    f"{subject.name} scores {_format_score(score)}, "
                    f"but {_format_score(usual)} on seed {seed}. "
                    "Settle it with a fixed case that every seed has."
                )
                parameters = subject.name, score, usual
                failures.append(
                    AuditFailure(subject.item, findings.seed, "seed-dependent", parameters, message)
                )
    return failures


def _format_score(score: float | None) -> str:
    return "pending" if score is None else f"{score:g}"
