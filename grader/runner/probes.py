"""Sends probes to the process that gave the last answers. A failed probe only shortens feedback."""

from msgspec import msgpack
from msgspec.structs import replace

from grader.model.answer_key import InputChange
from grader.model.answers import Outcome, Question
from grader.model.protocol import (
    CandidateResults,
    Probe,
    ProbeReply,
    Snapshot,
    StepStarted,
    TakeSnapshot,
    Trace,
    TraceQuestion,
    TryCandidateEdits,
    TryInputChange,
)
from grader.runner.watchdog import Watchdog
from grader.serialization.frames import MAX_REPLY_BYTES, Channel

PROBE_TIMEOUT_SECONDS = 10
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_reply_decoder = msgpack.Decoder(ProbeReply)


class ChildProber:
    """The `Prober` for a student's process. It discards malformed replies."""

    def __init__(self, channel: Channel, watchdog: Watchdog, paths_by_item: dict[str, str]) -> None:
        self._channel, self._watchdog = channel, watchdog
        self._paths_by_item = paths_by_item  # of the loaded entry points

    def trace_question(self, question: Question, names: list[str]) -> Trace:
        path = self._paths_by_item.get(question.item, "")
        reply = self._send_probe(TraceQuestion(path, question, names))
        if not isinstance(reply, Trace):
            return Trace()
        return replace(reply, used_names=[name for name in names if name in reply.used_names])

    def try_candidate_edits(self, question: Question, indices: list[int]) -> CandidateResults:
        reply = self._send_probe(
            TryCandidateEdits(self._paths_by_item.get(question.item, ""), question, indices)
        )
        if not isinstance(reply, CandidateResults):
            return CandidateResults([], has_more=False)
        complete_candidates = [
            candidate
            for candidate in reply.candidates
            if len(candidate.outcomes) == len(question.calls)
        ]
        return CandidateResults(
            [candidate for candidate in complete_candidates if candidate.index in indices],
            reply.has_more,
        )

    def try_input_change(self, question: Question, name: str, change: InputChange) -> list[Outcome]:
        path = self._paths_by_item.get(question.item, "")
        reply = self._send_probe(TryInputChange(path, question, name, change))
        return reply.outcomes[:1] if isinstance(reply, Trace) else []

    def render_snapshot(self, question: Question) -> bytes:
        reply = self._send_probe(TakeSnapshot(self._paths_by_item.get(question.item, ""), question))
        return (
            reply.png
            if isinstance(reply, Snapshot) and reply.png.startswith(_PNG_SIGNATURE)
            else b""
        )

    def _send_probe(self, probe: Probe) -> object:
        """Return the reply to `probe`, or None. After a channel error, no more probes are sent."""
        if not probe.path:
            return None
        self._watchdog.current_step = StepStarted(probe.question.item, PROBE_TIMEOUT_SECONDS)
        try:
            self._channel.send(probe)
            return self._channel.receive(_reply_decoder, MAX_REPLY_BYTES)
        except (EOFError, OSError, ValueError):
            self._paths_by_item = {}
            return None
        finally:
            self._watchdog.current_step = None
