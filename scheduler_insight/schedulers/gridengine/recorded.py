"""Grid Engine in recordings."""

from scheduler_insight.sources.base import Output, SourceError
from scheduler_insight.sources.recording import Frame, Redaction

from .endings import accounting, messages
from .qmaster import DETAILS, LISTING
from .reading import details


def recognises(frame: Frame) -> bool:
    return " ".join(LISTING) in frame.commands


def _output(command: str, output: Output) -> Output:
    if command.startswith(" ".join(DETAILS)):
        try:
            return Output(output.exit, details.without_secrets(output.stdout), output.stderr)
        except SourceError:
            return Output(output.exit, "", output.stderr)
    return output


def _piece(name: str, data: bytes) -> bytes:
    return messages.about_jobs_only(data) if name.endswith("messages") else accounting.without_secrets(data)


REDACTION = Redaction(output=_output, piece=_piece)
