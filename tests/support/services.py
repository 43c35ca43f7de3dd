"""Throwaway PostgreSQL and Redis servers on loopback. This imports no Django, as the test settings use it."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from .processes import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Service:
    """As a context manager it runs. In between, it can be stopped and started again on the same port and data."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"scheduler-insight-{type(self).__name__.lower()}-"))
        self.port = free_port()
        self.process = None
        self._as = {}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error):
        self.close()

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(self._command(), cwd=self.folder, stdout=output, stderr=output, **self._as)
        until(lambda: self.process.poll() is not None or self._answers(), log.read_text)
        assert self.process.poll() is None, log.read_text()

    def stop(self, how=signal.SIGQUIT):
        """By default as in a crash."""
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def stop(self, how=signal.SIGKILL):
        super().stop(how)

    def _command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.RedisError:
            return False


def postgres_program(name):
    """Debian keeps the server's programs off the path."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    program = str(found[-1]) if found else shutil.which(name)
    assert program, "Install PostgreSQL: apt-get install postgresql"
    return program


class Postgres(Service):
    def __init__(self):
        super().__init__()
        self._password = secrets.token_hex(8)
        (self.folder / "password").write_text(self._password)
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._as = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        # A site's database sorts by a language's rules, and not by bytes as SQLite does.
        sorting = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"]
        login = ["--username=insight", "--pwfile=password", "--auth=password"]
        command = [postgres_program("initdb"), "--no-sync", *sorting, *login, "data"]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._as)

    @property
    def url(self):
        return f"postgres://insight:{self._password}@127.0.0.1:{self.port}/postgres"

    def new_database(self):
        return new_database(self.url)

    def _command(self):
        settings = ["-c", "fsync=off", "-c", "unix_socket_directories=", "-c", "dynamic_shared_memory_type=mmap"]
        return [postgres_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), *settings]

    def _answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


def new_database(server_url):
    """The URL of an empty database on the same server."""
    name = f"insight_{secrets.token_hex(4)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"
