"""docker/ and systemd/. With no Docker engine, Compose resolves its file and the services run natively."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import requests
import yaml

from tests.support.processes import until
from tests.support.recordings import frames
from tests.support.services import free_port

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()
OURS = ("web", "worker", "beat")


@pytest.fixture
def resolve(tmp_path):
    folder = shutil.copytree(ROOT / "docker", tmp_path / "docker", ignore=shutil.ignore_patterns(".env", "site"))
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]

    def run(**filled):
        text = (folder / "env.example").read_text()
        (folder / ".env").write_text(re.sub(r"(?m)^(\w+)=$", lambda m: m[0] + filled.get(m[1], ""), text))
        env = {"PATH": os.environ["PATH"], "HOME": str(Path.home())}
        return subprocess.run([*compose, "config"], cwd=folder, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(("given", "missing"), [("POSTGRES", "REDIS"), ("REDIS", "POSTGRES")])
def test_compose_has_no_default_password(resolve, given, missing):
    done = resolve(**{f"{given}_PASSWORD": "x"})
    assert done.returncode != 0
    assert "set it in .env" in done.stderr


def test_the_image_copies_what_a_wheel_needs_and_is_not_root():
    copied = {word for line in re.findall(r"(?m)^COPY (?!--from)(.*) \S+$", DOCKERFILE) for word in line.split()}
    allowed = re.findall(r"(?m)^!(.*)$", (ROOT / "docker/Dockerfile.dockerignore").read_text())
    assert copied == set(allowed) >= {"pyproject.toml", "README.md", "LICENSE", "templates", "static"}
    assert all((ROOT / name).exists() for name in copied)
    assert re.findall(r"(?m)^USER (\d+)", DOCKERFILE.rpartition("\nFROM ")[2]) == ["10001"]


@contextmanager
def running(command, env, log):
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, cwd=log.parent, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def test_the_services_of_compose_start_together_turn_healthy_and_poll(
    resolve, installation, postgres, scheduler, tmp_path
):
    database = urlsplit(postgres.url)
    done = resolve(POSTGRES_PASSWORD=database.password, REDIS_PASSWORD="0123abcd")
    assert done.returncode == 0, done.stderr
    services = yaml.safe_load(done.stdout)["services"]
    assert [name for name, service in services.items() if service.get("ports")] == ["web"]
    web_port, redis_port = free_port(), free_port()
    natively = {
        "@postgres:": "@127.0.0.1:",
        "@redis:": "@127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        "5432": str(database.port),
        "6379": str(redis_port),
        "8000": str(web_port),
    }
    programs = {"scheduler-insight": installation.command, "python": sys.executable}

    def here(word):
        return programs.get(word) or re.sub(
            "|".join(rf"{re.escape(key)}\b" for key in natively), lambda m: natively[m[0]], word
        )

    def env(name):
        return installation.env | {key: here(value) for key, value in services[name]["environment"].items()}

    def started(name, *before, after=()):
        return running([*map(here, [*before, *services[name]["command"]]), *after], env(name), tmp_path / f"{name}.log")

    def healthy(name):
        kind, *words = map(here, services[name]["healthcheck"]["test"])
        command = words if kind == "CMD" else ["sh", "-c", *words]
        return subprocess.run(command, env=env(name), capture_output=True).returncode == 0

    def logs():
        return "\n".join(log.read_text() for log in tmp_path.glob("*.log"))

    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_DB']}")
    (entrypoint,) = yaml.safe_load(re.search(r"(?m)^ENTRYPOINT (.*)", DOCKERFILE)[1])
    assert not healthy("web") and not healthy("redis")
    with ExitStack() as stack:
        stack.enter_context(started("redis", after=("--bind", "127.0.0.1")))
        until(lambda: healthy("redis") and healthy("postgres"), logs)
        processes = {name: stack.enter_context(started(name, entrypoint)) for name in OURS}
        for name in OURS:
            until(lambda name=name: healthy(name), logs)

        installation.env = env("web")
        installation.run("cluster", "add", "lab", "--kind", "yarn", "--url", scheduler(frames("healthy")[1]).url)
        installation.run("user", "add", "ada", "--role", "admin")
        token = {"Authorization": "Token " + installation.run("token", "create", "ada").stdout.strip()}
        address = f"http://127.0.0.1:{web_port}/api/v1/clusters/lab/applications/"
        until(lambda: requests.get(address, headers=token, timeout=30).json()["results"], logs)
        said = installation.run("doctor", check=False)
        assert said.returncode == 0, said.stdout
        assert all(
            f"ok    {part}:" in said.stdout for part in ("database", "clock", "broker", "workers", "cluster lab")
        )

        for process in processes.values():
            process.terminate()
        assert {process.wait(60) for process in processes.values()} <= {0, 128 + signal.SIGTERM}
    assert "Traceback" not in logs()


def test_systemd_accepts_the_units_and_they_name_real_commands(installation, tmp_path):
    units = sorted((ROOT / "systemd").glob("*.service"))
    assert [unit.stem.removeprefix("scheduler-insight-") for unit in units] == sorted(OURS)
    for unit in units:
        text = unit.read_text().replace("/opt/scheduler-insight/bin/scheduler-insight", installation.command)
        (tmp_path / unit.name).write_text(text)
        installation.run(*re.search(r"(?m)^ExecStart=\S+ (.*)", text)[1].split(), "--help")
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.glob("*.service")], capture_output=True, text=True)
    # A misspelt key is only a warning.
    assert (done.returncode, [line for line in done.stderr.splitlines() if "scheduler-insight" in line]) == (0, [])
