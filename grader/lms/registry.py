"""The adapter of each supported LMS."""

from grader.lms.adapters import blackboard, brightspace, canvas, directory, moodle
from grader.lms.protocol import GradebookAdapter, LmsAdapter

# A download is offered to each in this order, so the loosest naming scheme comes last.
LMS_ADAPTERS: tuple[LmsAdapter, ...] = (
    moodle.MoodleAdapter(),
    blackboard.BlackboardAdapter(),
    brightspace.BrightspaceAdapter(),
    canvas.CanvasAdapter(),
)
# By `SubmissionRecord.platform`, which is "plain" for a directory.
ADAPTERS = {adapter.name: adapter for adapter in (*LMS_ADAPTERS, directory.DirectoryAdapter())}
GRADEBOOK_ADAPTERS = {
    adapter.name: adapter for adapter in LMS_ADAPTERS if isinstance(adapter, GradebookAdapter)
}
