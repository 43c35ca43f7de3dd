"""Jars and JVMs. A process is ended only by the id that was noted when it started."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

SOURCES = Path(__file__).resolve().parent.parent / "java"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
JVM_FLAGS = [
    "-Xmx384m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Djava.net.preferIPv4Stack=true",
    "-Duser.timezone=UTC",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
]


class LabError(Exception):
    """The lab, or a scenario, did not behave as planned."""


def until(what: str, condition: Callable[[], T | None], timeout: float = 90) -> T:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"timed out waiting for {what}")
        time.sleep(0.2)
    return result


def java_home() -> Path:
    return Path(shutil.which("javac") or "javac").resolve().parent.parent


def install(home: Path, version: str) -> None:
    """Fetch one Hadoop version's jars, once, and compile the driver against them."""
    target = home / "hadoop" / version
    jars, classes = target / "jars", target / "classes"
    classes.mkdir(parents=True, exist_ok=True)
    if not jars.exists():
        pom = shutil.copyfile(SOURCES / "pom.xml", target / "pom.xml")
        options = [f"-Dhadoop.version={version}", "-DincludeScope=runtime", f"-DoutputDirectory={target / 'partial'}"]
        subprocess.run(["mvn", "-B", "-q", "-f", pom, *options, COPY_JARS], check=True)
        (target / "partial").rename(jars)
    sources = sorted(SOURCES.glob("*.java"))
    built = classes / "Driver.class"
    if not built.exists() or any(source.stat().st_mtime > built.stat().st_mtime for source in sources):
        subprocess.run(["javac", "-nowarn", "-proc:none", "-cp", f"{jars}/*", "-d", classes, *sources], check=True)
    shutil.copyfile(SOURCES / "master.sh", home / "master.sh")


def proc_file(pid: int, name: str) -> bytes:
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def ended(pid: int) -> bool:
    """Gone, or a zombie whose threads are gone: either way its ports are free."""
    status = proc_file(pid, "status")
    return not status or (b"State:\tZ" in status and b"Threads:\t1\n" in status)


class Daemon:
    """A JVM with a folder of its own for configuration, log and process id."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.conf = folder / "conf"

    @property
    def pid(self) -> int | None:
        with suppress(FileNotFoundError):
            pid = int((self.folder / "pid").read_text())
            if bytes(self.conf) in proc_file(pid, "cmdline"):  # ids are reused
                return pid
        return None

    def configure(self, files: Mapping[str, str]) -> bool:
        """Write the files, and say whether any changed."""
        self.conf.mkdir(parents=True, exist_ok=True)
        changed = [
            name for name in files if not (self.conf / name).exists() or (self.conf / name).read_text() != files[name]
        ]
        for name in changed:
            (self.conf / f"{name}.new").write_text(files[name])
            (self.conf / f"{name}.new").replace(self.conf / name)
        return bool(changed)

    def start(self, command: list[str], env: Mapping[str, str] | None = None) -> None:
        # Containers inherit from the NodeManager, and their output ends up in recordings: pass on next to nothing.
        bare = {"PATH": "/usr/bin:/bin", "JAVA_HOME": str(java_home()), "HADOOP_HOME": str(self.folder), **(env or {})}
        with (self.folder / "log").open("wb") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=bare,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (self.folder / "pid").write_text(str(process.pid))
        until(f"{self.folder.name} to start", lambda: self.pid or process.poll() is not None)

    def alive(self) -> bool:
        """True, or an error: for waits that should end as soon as the daemon does."""
        if not self.pid:
            raise LabError(f"{self.folder.name} is not running; see {self.folder / 'log'}")
        return True

    def stop(self) -> None:
        """Kill the JVM and its containers at once, as a power cut would."""
        if pid := self.pid:
            os.kill(pid, signal.SIGKILL)
            until(f"{self.folder.name} to end", lambda: ended(pid))
        for file in self.folder.glob("local/nmPrivate/*/*/*.pid"):
            with suppress(OSError, ValueError):
                leader = int(file.read_text())
                if f"CONTAINER_ID={file.stem}".encode() in proc_file(leader, "environ"):
                    os.killpg(leader, signal.SIGKILL)
