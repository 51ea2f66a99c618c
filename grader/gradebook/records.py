"""The records that a store holds. A change here needs a new store format and a migration."""

import secrets

from msgspec import Struct
from msgspec.structs import replace

from grader.model.report import ExerciseText, Reason, Report, Status, sum_points


def generate_id() -> str:
    return secrets.token_hex(8)


class Criterion(Struct, frozen=True):
    """One criterion of a written item's rubric."""

    id: str  # survives a change of its text, points or position
    text: str
    points: float


class SheetItem(Struct, frozen=True):
    """An item with everything that manual grading needs, so a store works without its course."""

    id: str
    exercise: str
    kind: str
    points: float
    prompt: str
    model_answer: str = ""
    criteria: list[Criterion] = []
    extra_credit: bool = False

    @property
    def is_written(self) -> bool:
        return self.kind == "written"


class VariantTexts(Struct, frozen=True):
    """The prompts and model answers that one student's variant changes."""

    items: list[SheetItem] = []
    exercises: list[ExerciseText] = []


class LatePolicy(Struct, frozen=True):
    """The late penalty, the deadline and the extensions. Times are local, in ISO format."""

    percent_per_day: float = 0
    due: str = ""
    # By submission id: its own deadline, a number of extra days, or "" for no deadline.
    extensions: dict[str, str | float] = {}


class Setup(Struct, frozen=True):
    """The sheet, items, seed and late policy with which a class is graded."""

    identity: str
    sheet: str
    title: str
    seed: int
    items: list[SheetItem]
    fingerprint: str = ""  # of the course
    only: list[str] | None = None  # None if it is not known how the items were chosen
    unused: dict[str, str] = {}  # why each unused download entry was skipped
    late_policy: LatePolicy = LatePolicy()
    pack: str = ""  # the bundle's id, if this store is a bundle
    exercises: list[ExerciseText] = []
    course_uri: str | None = None  # "" for the built-in course; formats 1 and 2 kept none
    variant: str = ""  # of the whole class
    manifest: list[AssignedVariant] = []  # if each student has their own
    compare_with: list[str] = []  # the URIs of earlier classes' results

    def apply_variant(self, stored: StoredReport | None) -> Setup:
        """Return this setup with the texts of the variant on which `stored` was graded."""
        texts = stored.variant_texts if stored else VariantTexts()
        own = {item.id: item for item in texts.items}
        exercises = {exercise.number: exercise for exercise in texts.exercises}
        items = [
            replace(item, prompt=own[item.id].prompt, model_answer=own[item.id].model_answer)
            if item.id in own
            else item
            for item in self.items
        ]
        return replace(
            self, items=items, exercises=[exercises.get(e.number, e) for e in self.exercises]
        )

    @property
    def max_score(self) -> float:
        return sum_points(item.points for item in self.items if not item.extra_credit)

    def get_item(self, item_id: str) -> SheetItem | None:
        return next((item for item in self.items if item.id == item_id), None)


IdsByKind = dict[str, str]  # one person's ids, by normalized column title


class Student(Struct, frozen=True, omit_defaults=True):
    """A person on a roster or in an LMS gradebook."""

    id: str
    name: str = ""
    ids: IdsByKind = {}
    group: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id


class AssignedVariant(Struct, frozen=True):
    """One row of a manifest."""

    student: Student
    variant: str


class SubmissionTiming(Struct, frozen=True, omit_defaults=True):
    """What is known about a submission's time and deadline."""

    submitted: str = ""
    extension: str = ""  # the extended deadline that the LMS granted
    is_on_time: bool = False  # by the LMS's own deadline
    is_draft: bool = False
    days_late: int | None = None  # from format 1, where it stored no time
    problem: str = ""  # why the LMS's time or status cannot be parsed


class AttemptTiming(Struct, frozen=True, omit_defaults=True):
    """When one attempt was submitted, as far as that is known."""

    submitted: str = ""
    late: bool | None = None  # if the download said


class Attempt(Struct, frozen=True):
    """One stored version of a submission's files."""

    digest: str
    received: str  # when a batch read it, in UTC
    timing: AttemptTiming


class AttemptChoice(Struct, frozen=True):
    """A reviewer's choice of the attempt that counts."""

    digest: str
    author: str
    latest_digest: str  # of the attempt that would count otherwise
    timing: AttemptTiming
    has_later_upload: bool = False  # one that arrived after the choice


class SubmissionRecord(Struct, frozen=True, omit_defaults=True):
    """The identity and metadata of a student's or team's submission, kept across resubmissions."""

    id: str  # as the download has it; for a Moodle team, the group's number
    name: str = ""
    platform: str = "plain"
    late: bool | None = None  # if the download says
    timing: SubmissionTiming = SubmissionTiming()
    return_as: str = ""  # the entry name under which the LMS accepts its feedback page
    notes: list[str] = []
    # The alternative owner, if the entry name is ambiguous.
    other_reading: Student | None = None
    former_ids: list[str] = []  # such as its id during anonymous grading
    is_replaced: bool = False  # whether files from another directory replaced the download's
    is_in_download: bool = True
    is_on_roster: bool = True
    team: str = ""
    listed: list[Student] = []  # its student, or the team's members, as the roster has them
    known_as: list[IdsByKind] = []  # the same people's ids in the LMS gradebook
    concerns: list[str] = []  # staff warnings about how its files replaced earlier ones
    attempt: str = ""  # its time in the download, which --submitted does not override
    chosen_attempt: AttemptChoice | None = None  # the other fields describe the latest attempt
    # In place of `return_as`, where the LMS delivers feedback under an upload's own suffix.
    feedback_names: list[str] = []
    source: str = ""  # without an LMS, a digest of the path of the class's directory

    @property
    def earlier_choice(self) -> AttemptChoice | None:
        """`chosen_attempt`, unless that is the latest one."""
        choice = self.chosen_attempt
        return choice if choice and choice.digest != choice.latest_digest else None

    @property
    def latest_timing(self) -> AttemptTiming:
        return AttemptTiming(self.timing.submitted, self.late)

    @property
    def is_counted_late(self) -> bool:
        """Whether the download calls the attempt that counts late."""
        return bool(self.earlier_choice.timing.late if self.earlier_choice else self.late)

    @property
    def students(self) -> list[Student]:
        """The students who receive this submission's grade."""
        return self.listed or [Student(self.id, self.name)]

    @property
    def short_label(self) -> str:
        return self.team or self.id

    @property
    def owner(self) -> Student:
        """The student or team to name in messages, under the submission's id."""
        return Student(self.id, self.team or self.students[0].name)


class AnswerDigests(Struct, frozen=True, array_like=True):
    """Digests of a student's answer to one item. None depends on how the answer was judged."""

    answer: str  # of the text, or of the code that the item depends on; "" if not known
    files: str  # of the whole submission; format 1 stored none
    coarse: str  # format 1's digest: of the text without headings, or of all the code


class WrongValue(Struct, frozen=True, array_like=True):
    """A wrong answer to a value item that is no listed mistake or carried error."""

    fingerprint: str
    text: str
    numbers: list[float] = []  # of its canonical form
    digit_count: int = 0  # of its distinct non-zero digits


class ExpectedValue(Struct, frozen=True, array_like=True):
    """The right answer to a value item in one variant."""

    numbers: list[float]  # of its canonical form
    tolerance: float


class RecordedValues(Struct, frozen=True):
    """The values that the similarity check compares, by item. Only staff may see them."""

    wrong: dict[str, WrongValue] = {}
    expected: dict[str, dict[str, ExpectedValue]] = {}  # by variant; "" is the printed sheet


class StoredReport(Struct, frozen=True):
    """A submission's automatic report, and digests of the inputs that produced it."""

    report: Report
    work: dict[str, AnswerDigests]
    course: str  # the course's fingerprint
    files: str  # the digest of the submitted files
    edits: dict[str, str] = {}  # staff only: the one edit that would repair each item
    # By item, the blob numbers of its image and case script, which many submissions may share.
    shown: dict[str, tuple[int, int]] = {}
    wrong_outputs: dict[str, str] = {}  # by item, a digest of those that match no known mistake
    assigned_variant: str = ""
    variant_texts: VariantTexts = VariantTexts()
    values: RecordedValues = RecordedValues()


class ScoreSnapshot(Struct, frozen=True, array_like=True):
    """A submission's scores before a batch, for reporting what the batch changed."""

    work: str  # a digest of the submission's files
    scores: dict[str, float | None]  # by item


class BatchProgress(Struct, frozen=True):
    """The state of an unfinished batch. Submissions are keyed by number."""

    source: str = ""  # of the batch that is running or was stopped; "" once it has finished
    unread: dict[int, str] = {}  # the source that may hold a later version of each submission
    scores: dict[int, ScoreSnapshot] = {}  # from before the batch
    last_change: int = 0  # the number of the last manual change before the batch

    @property
    def unfinished_source(self) -> str:
        """The path of a download whose batch did not finish, or "" if there is none."""
        return self.source or next(iter(self.unread.values()), "")


class ExportedGrade(Struct, frozen=True):
    """What the last export to one destination held for a gradebook's row or a submission."""

    score: float | None
    max_score: float
    page_digest: str = ""  # of the feedback page, if that was exported


class ReusedComment(Struct, frozen=True):
    """An entry of an item's comment bank, which manual grades reference by id."""

    id: str
    item: str
    text: str
    deduction: float = 0  # as a fraction of the item's points
    is_withdrawn: bool = False  # its creation was undone


class ManualGrade(Struct, frozen=True, omit_defaults=True):
    """A reviewer's score, selected criteria and comments for one answer."""

    share: float | None  # the fraction of the item's points; None for a comment alone
    work: AnswerDigests
    ticked: list[str] = []  # ids of the selected criteria
    follows_rubric: bool = False  # whether `share` came from `ticked`, or was typed
    rubric: list[str] = []  # digests of the criteria's text at the time of grading
    comment: str = ""
    group_comment: str = ""  # given to a group of answers; shown after `comment`
    reused: list[str] = []  # ids in the comment bank; these comments are shown last
    is_shared: bool = False  # given to a whole group of answers
    stands_in: bool = False  # a fallback for an item that could not be graded automatically


class Action(Struct, frozen=True):
    """One operation by a reviewer, which may change any number of manual grades."""

    id: str
    author: str
    time: str | None  # UTC, in ISO format; format 1 stored none
    pack: str = ""  # the id of the bundle in which it was made
    reverses: str = ""  # the id of the action that it undoes; a redo reverses an undo


class GradeChange(Struct, frozen=True):
    """One entry in the history of an answer's manual grade."""

    id: str
    action: Action
    parents: list[str]  # ids of the changes that it supersedes
    mark: ManualGrade | None  # None clears the grade
    given_by: str = ""  # the grade's author, if the action only chose or restored it

    @property
    def author(self) -> str:
        return self.given_by or self.action.author


class CommentRevision(Struct, frozen=True):
    """One entry in the history of a reused comment's text and deduction."""

    id: str
    action: Action
    parents: list[str]
    comment: ReusedComment


class FragmentMatch(Struct, frozen=True):
    """The text of two similar fragments, one from each submission of a `SimilarPair`."""

    name: str
    is_code: bool
    first: str
    second: str


class ValueMatch(Struct, frozen=True):
    """One item's value on each side of a `SimilarPair`."""

    item: str
    # A side has None if the other side's wrong answer is right for its variant.
    first: str | None
    second: str | None


class PairSource(Struct, frozen=True):
    """A side of a pair outside the class: an earlier student, a variant or the printed sheet."""

    results: str = ""  # the label of an earlier class's results
    student: Student | None = None
    variant: str = ""

    def format_label(self, shows_name: bool = True) -> str:
        if self.student:
            return f"{self.student.label if shows_name else 'a student'} of {self.results}"
        if not self.variant:
            return "the printed sheet"
        return f"variant {self.variant}" + (f" of {self.results}" if self.results else "")


class SimilarPair(Struct, frozen=True):
    """Two submissions, by number, that share fragments or values which are rare in the class."""

    first: int
    second: int  # 0 if that side is `source`
    weight: int  # roughly the number of rare tokens that they share
    names: list[str]  # of the matching fragments and values
    values: list[ValueMatch] = []
    source: PairSource | None = None


class ItemGrade(Struct, frozen=True, array_like=True, gc=False):
    """The final score and status of one item in one submission."""

    score: float | None
    status: Status
    mistake: str | None
    reason: Reason | None
    behaviour: str = ""  # a digest, equal for wrong answers with one cause
    wrong_outputs: str = ""  # as in `StoredReport`
    cause_name: str = ""  # the known mistake or the diagnosis, if it names that cause
    source_ids: tuple[str, ...] = ()  # as in `Result`


class FinalGrade(Struct, frozen=True):
    """A summary of a submission's final report, so class-wide views need not load every report."""

    cells: dict[str, ItemGrade]
    score: float | None  # after the late penalty
    automatic_score: float  # also after the late penalty
    late_penalty: float
    late_problem: str  # why the penalty is not known
    pending: list[str]
    flagged: list[str]  # items whose manual grade needs another review
    notes: list[str]
    concerns: list[str]  # staff warnings
    packages: list[str]
