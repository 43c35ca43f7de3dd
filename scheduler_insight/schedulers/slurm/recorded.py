"""Slurm in recordings."""

from scheduler_insight.domain import regex
from scheduler_insight.sources.base import Output
from scheduler_insight.sources.recording import Frame, Redaction

from . import commands
from .reading.listing import without_free_text
from .reading.nodes import without_comments
from .reading.settings import read_configuration

OWNER = regex.compile(r" UserId=([^\s(]+)\(\d+\) GroupId=\S+ MCS_label=")


def recognises(frame: Frame) -> bool:
    return commands.QUEUE in frame.commands


def stand_in(frame: Frame, command: str) -> Output | None:
    """sacct matches whatever its window. The details of all jobs also say whose each is."""
    if command.startswith(commands.ACCOUNTING):
        return next((output for line, output in frame.commands.items() if line.startswith(commands.ACCOUNTING)), None)
    details = frame.commands.get(commands.DETAILS)
    if command != commands.ROSTER or not details or details.exit:
        return None
    records = (record for record in f"\n{details.stdout}".split("\nJobId=")[1:])
    return Output(
        0, "".join(f"{one.partition(' ')[0]}|{found[1]}|\n" for one in records if (found := OWNER.search(one)))
    )


def _output(command: str, output: Output) -> Output:
    if " show job" in command:
        printed = without_free_text(output.stdout)
    elif command in (commands.NODES, commands.LIMITS, commands.RESERVATIONS):
        printed = "\n".join(map(without_comments, output.stdout.split("\n")))
    elif command == commands.CONFIGURATION:
        printed = "".join(f"{name} = {value}\n" for name, value in read_configuration(output.stdout).items())
    else:
        return output
    return Output(output.exit, printed, output.stderr)


REDACTION = Redaction(output=_output)
