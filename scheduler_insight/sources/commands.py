"""Read-only commands and files, here or over ssh, with a deadline and a size cap."""

import codecs
import os
import selectors
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath

from msgspec import Struct

from .base import JOB_FILE, JSON, ErrorKind, Output, Piece, Reply, SourceError

CHUNK_BYTES = 1 << 20
UNDECODED_BYTES = 16 << 20
# It gives back every byte as it was.
RAW = "latin-1"
SSH = ("ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "LogLevel=ERROR", "--")
SSH_FAILED, NOT_EXECUTABLE, NO_COMMAND, NO_FILE, NO_PERMISSION, NOT_THE_OWNERS = 255, 126, 127, 66, 77, 78
SSH_REFUSALS = ("Permission denied", "Host key verification failed", "Too many authentication failures")
# A login script may print before the command does.
MARK = "--scheduler-insight--"
READ = f"""[ -f "$1" ] || exit {NO_FILE}; [ -r "$1" ] || exit {NO_PERMISSION}
case $1 in *.gz) size=$(gzip -dc < "$1" | wc -c);; *) size=$(wc -c < "$1");; esac
start=$2; [ "$start" -ge 0 ] || start=$((size + start)); [ "$start" -ge 0 ] || start=0
echo $size $start
case $1 in *.gz) gzip -dc < "$1" | tail -c +$((start + 1));; *) tail -c +$((start + 1)) < "$1";; esac | head -c "$3"
"""


# The file is opened first and checked afterwards, so that it cannot be swapped for a link in between.
READ_OWNED = f"""case $1 in "~/"*) set -- "$(getent passwd -- "$4" | cut -d: -f6)${{1#?}}" "$2" "$3" "$4";; esac
[ -e "$1" ] || [ -L "$1" ] || exit {NO_FILE}; [ -f "$1" ] && [ ! -L "$1" ] || exit {NOT_THE_OWNERS}
[ -r "$1" ] || exit {NO_PERMISSION}; exec 3< "$1"
[ "$(stat -L -c '%d %i %U' /dev/fd/3)" = "$(stat -c '%d %i' -- "$1") $4" ] || exit {NOT_THE_OWNERS}
size=$(stat -L -c %s /dev/fd/3); start=$((size + $2)); [ "$start" -ge 0 ] || start=0
echo $size $start
tail -c +$((start + 1)) <&3 | head -c "$3"
"""


class CommandOptions(Struct, frozen=True, omit_defaults=True):
    bin: str = ""
    ssh: str = ""
    timeout_s: float = 30
    max_reply_mb: float = 256


class CommandSource:
    def __init__(
        self,
        options: CommandOptions,
        environment: Mapping[str, str],
        locate: Callable[[str], str],
        unset: Sequence[str] = (),
    ) -> None:
        """`locate` gives the path of a file from the name that the collector knows it by."""
        self.endpoints = (options.ssh or "this host",)
        self._options = options
        self._environment = [
            *(f"-u{name}" for name in unset),
            *(f"{name}={value}" for name, value in environment.items()),
        ]
        self._locate = locate

    def run(self, *command: str) -> Output:
        program = str(PurePosixPath(self._options.bin, command[0]))
        status, printed, complaint = self._execute(command[0], ["env", *self._environment, program, *command[1:]])
        if status in (NO_COMMAND, NOT_EXECUTABLE):
            message = f"Cannot run {program} on {self.endpoints[0]} ({complaint}); name its folder with --bin."
            raise SourceError(ErrorKind.NOT_FOUND, message)
        return Output(status, printed, complaint)

    def read(self, name: str, start: int, most: int) -> Piece:
        owner, _, path = name.removeprefix(JOB_FILE).partition(":")
        script, path = (READ_OWNED, path) if name.startswith(JOB_FILE) else (READ, self._locate(name))
        if script == READ_OWNED and not (path.startswith(("/", "~/")) and path.isprintable()):
            raise SourceError(ErrorKind.NOT_FOUND, "The path of its file is not a plain one.")
        arguments = [path, str(start), str(most), *[owner] * (script == READ_OWNED)]
        status, printed, complaint = self._execute(f"Reading {path}", ["sh", "-c", script, "sh", *arguments], RAW)
        if status == NOT_THE_OWNERS:
            raise SourceError(ErrorKind.NOT_AUTHORISED, f"{path} is a link, or not a plain file that {owner} owns.")
        if status == NO_FILE:
            raise SourceError(ErrorKind.NOT_FOUND, f"There is no file {path} on {self.endpoints[0]}.")
        if status:
            reason = "permission denied" if status == NO_PERMISSION else complaint
            raise SourceError(ErrorKind.NOT_AUTHORISED, f"Cannot read {path} on {self.endpoints[0]} ({reason}).")
        first, _, data = printed.encode(RAW).partition(b"\n")
        size, begins = map(int, first.split())
        return Piece(begins, data, size)

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        raise SourceError(ErrorKind.NOT_OBSERVED, "This cluster is read through commands, and makes no HTTP calls.")

    def post(self, endpoint: str, path: str, call: Mapping[str, str]) -> Reply:
        return self.get(endpoint, path)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def wait(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def clock_ahead_s(self) -> float | None:
        if not self._options.ssh:
            return None
        printed = self._execute("date", ["date", "+%s"])[1].strip()
        return int(printed) - time.time() if printed.isdecimal() else None

    def close(self) -> None:
        """Nothing stays open between calls."""

    def _execute(self, title: str, command: Sequence[str], encoding: str = "utf-8") -> tuple[int, str, str]:
        host = self._options.ssh
        if host:
            # The login shell may be csh, which cannot quote a line break.
            command = [*SSH, host, f"echo {MARK}; " + shlex.join(word.replace("\n", "; ") for word in command)]
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0
            )
        except (FileNotFoundError, PermissionError) as error:
            raise SourceError(
                ErrorKind.NOT_FOUND, f"Cannot run {command[0]} ({error.strerror}); install it."
            ) from error
        except OSError as error:
            message = f"{title} could not be started ({error.strerror}); check the limits of the account that polls."
            raise SourceError(ErrorKind.UNREADABLE, message) from error
        with process:
            try:
                printed, errors = self._drain(title, process, encoding)
            except BaseException:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        complaint = " ".join(errors.decode(errors="replace").split())[-500:]
        if host and process.returncode == SSH_FAILED:
            raise _ssh_failure(host, complaint)
        return process.returncode, printed.partition(f"{MARK}\n")[2] if host else printed, complaint

    def _drain(self, title: str, process: "subprocess.Popen[bytes]", encoding: str) -> tuple[str, bytes]:
        """Decodes as it goes, so that a reply of hundreds of megabytes is not held twice."""
        options, printed, errors = self._options, bytearray(), bytearray()
        text, size, decoder = "", 0, codecs.getincrementaldecoder(encoding)("replace")
        deadline = time.monotonic() + options.timeout_s
        with selectors.DefaultSelector() as selector, suppress(subprocess.TimeoutExpired):
            for pipe, buffer in ((process.stdout, printed), (process.stderr, errors)):
                assert pipe
                selector.register(pipe, selectors.EVENT_READ, buffer)
            while selector.get_map() and (left := deadline - time.monotonic()) > 0:
                for key, _ in selector.select(left):
                    key.data.extend(chunk := os.read(key.fd, CHUNK_BYTES))
                    size += len(chunk)
                    if not chunk:
                        selector.unregister(key.fileobj)
                if len(printed) > UNDECODED_BYTES:
                    text += decoder.decode(printed)
                    printed.clear()
                if size > options.max_reply_mb * 2**20:
                    raise SourceError(
                        ErrorKind.TOO_LARGE,
                        f"{title} passed the cap of {options.max_reply_mb:g} MB; "
                        "if the cluster is that large, raise it with --max-reply-mb.",
                    )
            if not selector.get_map():
                process.wait(max(deadline - time.monotonic(), 0.1))
                text += decoder.decode(printed, final=True)
                return text, bytes(errors)
        raise SourceError(
            ErrorKind.TOO_SLOW,
            f"{title} did not finish within {options.timeout_s:g} s on {self.endpoints[0]}; "
            "check the scheduler's load, or allow more with --timeout.",
        )


def _ssh_failure(host: str, complaint: str) -> SourceError:
    if any(refusal in complaint for refusal in SSH_REFUSALS):
        advice = f"make 'ssh {host} true' work without a question for the account that polls"
        return SourceError(ErrorKind.NOT_AUTHORISED, f"The ssh login to {host} was refused ({complaint}); {advice}.")
    return SourceError(ErrorKind.UNREACHABLE, f"Cannot reach {host} over ssh ({complaint}); check --ssh.")
