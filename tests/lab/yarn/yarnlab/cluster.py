"""A live YARN cluster on loopback addresses."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from . import config
from .config import Node, Queues, Settings, Setup
from .daemons import JVM_FLAGS, Daemon, LabError, install, java_home, until

API = "/ws/v1/cluster"
DEFAULT_VERSION = "3.4.3"
MANAGER = f"{config.SERVER}.ResourceManager"
NODE_MANAGER = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
APPLICATION_CLI = "org.apache.hadoop.yarn.client.cli.ApplicationCLI"
ADMIN_CLI = "org.apache.hadoop.yarn.client.cli.RMAdminCLI"


class Refused(LabError):
    """YARN said no. The message is what the client was told, stack trace included."""


def parse(body: str) -> Any:
    return json.loads(re.sub(r'(?<=":)(-?)INF\b', r"\1Infinity", body))


def listed(wrapper: Any, key: str) -> list[Any]:
    """The list under `key`, which YARN may leave out or write as a bare object."""
    items = (wrapper or {}).get(key) or []
    return items if isinstance(items, list) else [items]


class Cluster:
    """All state is in the scratch folder, so a new instance takes over the cluster that is running."""

    def __init__(self) -> None:
        self.home = Path(os.environ.get("YARN_LAB_HOME") or Path(tempfile.gettempdir()) / "yarn-lab").resolve()
        self.network = f"127.0.{int(os.environ.get('YARN_LAB_SLOT', '0'))}"
        self.url = f"http://{self.network}.1:8088"
        self.spool = self.home / "spool"
        self.version, self.setup = DEFAULT_VERSION, Setup({})
        if (self.home / "state.json").exists():
            state = json.loads((self.home / "state.json").read_text())
            self.version = state.pop("version")
            self.setup = Setup(**{**state, "nodes": tuple(Node(**node) for node in state["nodes"])})

    # Starting and stopping

    def up(self, setup: Setup, version: str | None = None) -> None:
        """Start an empty ResourceManager. NodeManagers whose settings are unchanged keep running, and join it."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home.chmod(0o700)
        self.spool.mkdir(exist_ok=True)
        if version not in (None, self.version) or self._hosts(setup) != self._hosts(self.setup):
            self.down()
        self.version = version or self.version
        self._save(setup)
        install(self.home, self.version)
        (self.home / "hosts").write_text(self._hosts(setup))
        (self.home / "racks").write_text(
            "".join(
                f"{name} {node.rack}\n" for n, node in enumerate(setup.nodes) for name in (node.name, self._address(n))
            )
        )
        self._start_driver()
        for node in setup.nodes:
            self.set_health(node.name, "")
        self.restart_manager()

    def restart_manager(self) -> None:
        """Recovery is off, so the new ResourceManager remembers nothing."""
        self.call("reset")
        managers = ["rm", "rm2"] if self.setup.standby else ["rm"]
        online = [node for node in self.setup.nodes if node.name not in self.setup.offline]
        for name in ("rm", "rm2", *self.setup.offline):
            self._daemon(name).stop()
        for name in managers:
            self._start_manager(name)
        for node in online:
            self.start_node(node)
        for n, name in enumerate(managers, 1):
            until(f"{name} to answer", partial(self._answers, name, f"{self.network}.{n}"), 180)
        if self.setup.standby:
            self.yarn("rmadmin", "-transitionToActive", "rm")
        self._label_nodes()
        for node in online:
            self.await_node(node.name, "RUNNING", "UNHEALTHY")

    def down(self) -> None:
        for pid_file in self.home.glob("daemons/*/pid"):
            Daemon(pid_file.parent).stop()
        for folder in (self.home / "daemons", self.spool):
            shutil.rmtree(folder, ignore_errors=True)
        if self.home.exists():
            self.spool.mkdir()

    def start_node(self, node: Node) -> None:
        """Start a NodeManager, or restart it if its settings differ from those it runs with."""
        daemon = self._daemon(node.name)
        site = {
            **config.NODE_SITE,
            "yarn.nodemanager.hostname": node.name,
            "yarn.nodemanager.address": f"{node.name}:8041",
            "yarn.nodemanager.resource.memory-mb": node.mb,
            "yarn.nodemanager.resource.cpu-vcores": node.vcores,
            "yarn.nodemanager.local-dirs": str(daemon.folder / "local"),
            "yarn.nodemanager.log-dirs": str(daemon.folder / "logs"),
            "yarn.nodemanager.health-checker.script.path": str(daemon.conf / "health.sh"),
            **node.site,
        }
        script = f"#!/bin/sh\nexec cat {daemon.conf / 'health'}\n"
        changed = daemon.configure({**self._files(site), "health.sh": script, "env": json.dumps(node.env)})
        if changed or not daemon.pid:
            daemon.stop()
            (daemon.conf / "health.sh").chmod(0o755)
            daemon.start(self._java(daemon, NODE_MANAGER), node.env)

    def crash_node(self, name: str) -> None:
        self._daemon(name).stop()

    def await_node(self, name: str, *states: str) -> None:
        until(f"{name} to be {' or '.join(states)}", lambda: self.node(name).get("state") in states, 180)

    def set_health(self, name: str, report: str) -> None:
        """A report that starts with ERROR makes the node unhealthy; an empty one heals it."""
        self._daemon(name).configure({"health": report})

    # Changing

    def change(self, changes: Queues) -> None:
        """Change queue settings on the live scheduler: `change({"root.etl": {"maximum-capacity": 80}})`."""
        old = self.setup.queues
        self._save(
            replace(self.setup, queues={p: {**old.get(p, {}), **changes.get(p, {})} for p in {**old, **changes}})
        )
        if config.MUTABLE.items() <= self.setup.site.items():
            pairs = config.flat(changes, config.CAPACITY).items()
            entries = "".join(f"<entry><key>{key}</key><value>{value}</value></entry>" for key, value in pairs)
            reply = self.request(
                f"{API}/scheduler-conf", f"<sched-conf><global-updates>{entries}</global-updates></sched-conf>"
            )
            if reply["status"] != 200:
                raise Refused(reply["body"])
        else:
            self._daemon("rm").configure(self._queue_files())
            self.yarn("rmadmin", "-refreshQueues")

    def refresh(self, settings: Settings) -> None:
        """Refresh the Capacity Scheduler's queues with these keys on top of the set-up, which does not keep them."""
        file = config.site_xml({**config.capacity_settings(self.setup.queues), **settings})
        self._daemon("rm").configure({"capacity-scheduler.xml": file})
        self.yarn("rmadmin", "-refreshQueues")

    def relabel(self, name: str, label: str) -> None:
        self.yarn("rmadmin", "-replaceLabelsOnNode", f"{name}={label}")

    def yarn(self, *args: str, user: str = "yarn") -> str:
        """Run `yarn rmadmin ...` or `yarn application ...` inside the driver."""
        return self.call("yarn", args="\n".join(args), user=user)

    def cli(self, *args: str) -> dict[str, Any]:
        """Run `yarn application ...` as a process of its own, with the output that a user would see."""
        command = self._java(self._daemon("driver"), APPLICATION_CLI, "application", *args)
        done = subprocess.run(
            command, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"}, timeout=120, check=False
        )
        return {"exit": done.returncode, "stdout": done.stdout, "stderr": done.stderr}

    def shell(self, script: str) -> None:
        """Run commands as an operator would on the ResourceManager's host. Of `yarn`, there is only `rmadmin`."""
        admin = shlex.join(self._java(self._daemon("driver"), ADMIN_CLI))
        yarn = f'yarn() {{ [ "$1" = rmadmin ] && shift && {admin} "$@"; }}'
        command = ["sh", "-ec", f"{yarn}\n{script}"]
        done = subprocess.run(
            command, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"}, timeout=120, check=False
        )
        if done.returncode:
            raise Refused(done.stderr)

    def call(self, action: str, **form: object) -> str:
        with socket.socket(socket.AF_UNIX) as driver:
            driver.settimeout(120)
            driver.connect(str(self.home / "driver.sock"))
            fields = {key: value for key, value in form.items() if value is not None}
            driver.sendall(urlencode({"do": action, **fields}).encode() + b"\n")
            status, _, text = driver.makefile(encoding="utf-8").read().partition("\n")
        if status != "ok":
            raise Refused(text)
        return text

    # Reading

    def request(self, path: str, put_xml: str | None = None, host: str | None = None) -> dict[str, Any]:
        """One reply in the form that recordings keep. Redirects are not followed."""
        connection = HTTPConnection(host or f"{self.network}.1", 8088, timeout=60)
        headers = {"Accept": "application/json", **({"Content-Type": "application/xml"} if put_xml else {})}
        try:
            connection.request("PUT" if put_xml else "GET", path, put_xml, headers)
            response = connection.getresponse()
            reply = {
                "status": response.status,
                "type": response.getheader("Content-Type", ""),
                "body": response.read().decode(),
            }
        finally:
            connection.close()
        kept = {name: value for name in ("Location", "Refresh") if (value := response.getheader(name))}
        return {**reply, "headers": kept} if kept else reply

    def get(self, path: str) -> Any:
        return parse(self.request(API + path)["body"])

    def node(self, name: str) -> Mapping[str, Any]:
        return next((node for node in listed(self.get("/nodes")["nodes"], "node") if node["nodeHostName"] == name), {})

    def queue(self, path: str) -> Mapping[str, Any]:
        def walk(queue: Mapping[str, Any], at: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
            yield at, queue
            for child in listed(queue.get("queues") or queue.get("childQueues"), "queue"):
                yield from walk(child, f"{at}.{child['queueName'].rpartition('.')[2]}")

        info = self.get("/scheduler")["scheduler"]["schedulerInfo"]
        return dict(walk(info.get("rootQueue", info), "root"))[path]

    # Plumbing

    def _save(self, setup: Setup) -> None:
        self.setup = setup
        (self.home / "state.json").write_text(json.dumps({"version": self.version, **asdict(setup)}))

    def _address(self, index: int) -> str:
        return f"{self.network}.{11 + index}"

    def _hosts(self, setup: Setup) -> str:
        lines = [f"{self.network}.1 rm.lab {socket.gethostname()}", f"{self.network}.2 rm2.lab"]
        lines += [f"{self._address(n)} {node.name}" for n, node in enumerate(setup.nodes)]
        return "\n".join([*lines, "127.0.0.1 localhost\n"])

    def _daemon(self, name: str) -> Daemon:
        return Daemon(self.home / "daemons" / name)

    def _java(self, daemon: Daemon, *main: str) -> list[str]:
        hadoop = self.home / "hadoop" / self.version
        classpath = f"{daemon.conf}:{hadoop}/classes:{hadoop}/jars/*"
        folders = [f"-Djdk.net.hosts.file={self.home}/hosts", f"-Djava.io.tmpdir={daemon.folder}"]
        return [f"{java_home()}/bin/java", *JVM_FLAGS, *folders, "-cp", classpath, *main]

    def _files(self, site: Settings) -> dict[str, str]:
        core: Settings = {
            "hadoop.tmp.dir": str(self.home / "tmp"),
            "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
            "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
            "net.topology.table.file.name": str(self.home / "racks"),
            "ipc.client.connect.retry.interval": 200,
        }
        yarn = {**config.CLIENT_SITE, **(config.TWO_MANAGERS if self.setup.standby else {}), **site}
        return {
            "core-site.xml": config.site_xml(core),
            "yarn-site.xml": config.site_xml(yarn),
            "log4j.properties": config.LOG4J,
        }

    def _queue_files(self) -> dict[str, str]:
        if self.setup.scheduler == "fair":
            return {"fair-scheduler.xml": config.fair_xml(self.setup.queues)}
        return {"capacity-scheduler.xml": config.site_xml(config.capacity_settings(self.setup.queues))}

    def _start_driver(self) -> None:
        daemon, address = self._daemon("driver"), self.home / "driver.sock"
        daemon.configure(self._files({}))
        if not daemon.pid:
            address.unlink(missing_ok=True)
            daemon.start(self._java(daemon, "Driver", str(address), str(self.spool)))
            until("the driver", lambda: daemon.alive() and address.exists())

    def _start_manager(self, name: str) -> None:
        daemon = self._daemon(name)
        shutil.rmtree(daemon.folder, ignore_errors=True)
        site = {
            **config.MANAGER_SITE,
            "yarn.resourcemanager.scheduler.class": config.SCHEDULERS[self.setup.scheduler],
            "yarn.node-labels.fs-store.root-dir": f"file://{daemon.folder}/labels",
            "yarn.resourcemanager.nodes.exclude-path": str(daemon.conf / "excluded"),
            **({"yarn.resourcemanager.ha.id": name} if self.setup.standby else {}),
            **self.setup.site,
        }
        daemon.configure({**self._files(site), **self._queue_files(), "excluded": ""})
        daemon.start(self._java(daemon, MANAGER))

    def _answers(self, name: str, host: str) -> bool:
        try:
            return self._daemon(name).alive() and bool(self.request(f"{API}/info", host=host)["status"] == 200)
        except OSError:
            return False

    def _label_nodes(self) -> None:
        labelled = [node for node in self.setup.nodes if node.label]
        if labelled:
            labels = sorted({node.label for node in labelled})
            specs = [f"{label}(exclusive={str(label not in self.setup.shared_labels).lower()})" for label in labels]
            self.yarn("rmadmin", "-addToClusterNodeLabels", ",".join(specs))
            self.yarn("rmadmin", "-replaceLabelsOnNode", " ".join(f"{node.name}={node.label}" for node in labelled))
