"""Errors that a user can fix. Each message is a complete sentence and needs no traceback."""


class GraderError(Exception):
    """Grading cannot proceed."""


class SubmissionError(GraderError):
    """A student's files cannot be read."""


class CourseError(GraderError):
    """A course's definition or configuration is invalid."""
