"""A private Grid Engine cell: a real qmaster and real execds, each host in namespaces of its own.

The hosts share a bridge that leads nowhere. Its /etc, /opt and /home exist only inside
the cell, so nothing on the machine changes, and any number of cells can run side by side.
"""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from listing import LISTING, Record, Task, parse_records, parse_tasks, state_of

PACKAGES = ("gridengine-master", "gridengine-exec", "gridengine-client", "iproute2")
BINARIES = "/usr/lib/gridengine"
RESOURCES = "/usr/share/gridengine/util/resources"
SGE_ROOT = "/opt/sge"
HEAD = "head"
NODES = ("node01", "node02", "node03")
USERS = ("alice", "bob", "carol", "dave", "erin", "frank")
COLLECTOR = "monitor"  # an ordinary account: neither manager nor operator
CLIENTS = (
    "qacct",
    "qalter",
    "qconf",
    "qdel",
    "qhold",
    "qhost",
    "qmod",
    "qquota",
    "qrls",
    "qrstat",
    "qstat",
    "qsub",
    "sge_share_mon",
)
NAMESPACES = ("--mount", "--uts", "--ipc", "--net", "--pid")
SUBNET = "192.0.2"
ENVIRONMENT = {"SGE_ROOT": SGE_ROOT, "SGE_CELL": "default", "SGE_QMASTER_PORT": "6444", "SGE_EXECD_PORT": "6445"}
PATH = f"{BINARIES}:/usr/sbin:/usr/bin:/bin"

BOOTSTRAP = f"""admin_user none
default_domain none
ignore_fqdn true
spooling_method classic
spooling_lib libspoolc
spooling_params {SGE_ROOT}/default/common;{SGE_ROOT}/default/spool/qmaster
binary_path {SGE_ROOT}/bin
qmaster_spool_dir {SGE_ROOT}/default/spool/qmaster
security_mode none
listener_threads 2
worker_threads 2
scheduler_threads 1
"""
# Short intervals, so that a scenario takes seconds; the rest is Debian's default configuration.
CONFIGURATION = {
    "execd_spool_dir": f"{SGE_ROOT}/default/spool",
    "mailer": "/bin/true",
    "administrator_mail": "none",
    "load_sensor": f"{SGE_ROOT}/load-sensor",
    "load_report_time": "00:00:02",
    "login_shells": "none",
    "reporting_params": "accounting=true reporting=false flush_time=00:00:01 joblog=false sharelog=00:00:00",
}
SCHEDULER = {
    "schedule_interval": "0:0:1",
    "schedd_job_info": "true",
    "job_load_adjustments": "NONE",
    "weight_ticket": 0.01,
    "weight_waiting_time": 0,
    "weight_urgency": 0.1,
    "weight_priority": 1,
}
# All hosts share one kernel, so the real load average says nothing about any of them.
LOAD_SENSOR = f"""#!/bin/sh
while read -r request && [ "$request" != quit ]; do
    echo begin; cat "{SGE_ROOT}/load/$(uname -n)"; echo end
done
"""
BOOT = """set -e
read -r pid _ </proc/self/stat
cd "$1"
for name in etc opt home; do mount --no-canonicalize --bind $name /$name; done
cd /
mount -t proc proc /proc
mount -t tmpfs tmpfs /tmp
hostname "$2"
ip link set lo up
echo "$pid"
exec >/dev/null 2>&1
while :; do sleep 3600 & wait; done
"""


class LabError(Exception):
    """The cell did not do what it was told, or a scenario did not go as planned."""


def install() -> None:
    """Install Grid Engine if it is missing, without the cell that Debian would configure."""
    if shutil.which("ip", path=PATH) and all(
        Path(BINARIES, name).exists() for name in ("sge_qmaster", "sge_execd", "qstat")
    ):
        return
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    answer = "gridengine-common shared/gridengineconfig boolean false\n"
    subprocess.run(["debconf-set-selections"], input=answer, text=True, check=True)
    subprocess.run(["apt-get", "update"], env=env, check=True)
    subprocess.run(["apt-get", "install", "-y", "--no-install-recommends", *PACKAGES], env=env, check=True)


def until(condition: Callable[[], object], what: str, timeout_s: float = 90) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"timed out waiting until {what}")
        time.sleep(0.5)


def amended(text: str, changes: dict[str, object]) -> str:
    """Apply changes to the `name value` lines that qconf prints and reads."""
    pairs = (line.split(None, 1) for line in text.splitlines() if line and not line.startswith("#"))
    settings: dict[str, object] = {pair[0]: pair[1] for pair in pairs}
    return "".join(f"{name} {value}\n" for name, value in (settings | changes).items())


def _process_key(pid: int) -> str:
    """A process id with its start time, so that a reused id is never mistaken for one of ours."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ""
    return "" if fields[0] == "Z" else f"{pid} {fields[19]}"


class Cell:
    """A cell kept in `folder`. Every Cell object for the same folder talks to the same daemons."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.root = self.path(SGE_ROOT)
        self.accounting = self.root / "default/common/accounting"
        self.messages = self.root / "default/spool/qmaster/messages"
        self.wrappers = self.folder / "bin"

    def path(self, inside: str) -> Path:
        """Where a path under the cell's /opt or /home lies on this machine."""
        return self.folder / inside.lstrip("/")

    # Life cycle

    def up(self, nodes: Sequence[str] = NODES, users: Sequence[str] = USERS, first_job: int = 1) -> None:
        """Start an empty cell with no queues, replacing the one in this folder."""
        self.down()
        self._lay_out(nodes, users, first_job)
        self._boot(HEAD)
        # Without an address of its own the bridge borrows a port's, and losing that node would cut off the others.
        self._ip(
            HEAD,
            "link add br0 address 02:00:00:00:00:01 type bridge",
            f"addr add {SUBNET}.1/24 dev br0",
            "link set br0 up",
        )
        spool = f"{SGE_ROOT}/default/common;{SGE_ROOT}/default/spool/qmaster"
        self.admin("spoolinit", "classic", "libspoolc", spool, "init")
        self.admin("spooldefaults", "configuration", f"{SGE_ROOT}/configuration")
        self.admin("spooldefaults", "complexes", f"{RESOURCES}/centry")
        self.admin("spooldefaults", "usersets", f"{RESOURCES}/usersets")
        self.admin("spooldefaults", "managers", "root")
        self.start_qmaster()
        self.admin("qconf", "-as", ",".join([HEAD, *nodes]))
        self.scheduler(**SCHEDULER)
        self.admin("qconf", "-ah", ",".join(nodes))
        for node in nodes:
            self.report_load(node)
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.power_on, nodes))
        self.await_load(nodes)
        self._load("-Ahgrp", f"group_name @allhosts\nhostlist {' '.join(nodes)}\n")
        self._write_wrappers()

    def down(self) -> None:
        """Stop every host, with all that runs on it, and remove the folder."""
        if not (self.folder / "hosts").is_dir():
            return
        for host in (self.folder / "hosts").iterdir():
            self.power_off(host.name)
        shutil.rmtree(self.folder)

    def power_on(self, node: str) -> None:
        address = next(
            line.split()[0] for line in self.path("etc/hosts").read_text().splitlines() if line.split()[1] == node
        )
        port = f"v{self._boot(node)}"
        self._ip(
            HEAD, f"link add {port} type veth peer name eth0 netns {self._pid(node)}", f"link set {port} master br0 up"
        )
        self._ip(node, f"addr add {address}/24 dev eth0", "link set eth0 up")
        self.admin("sge_execd", host=node)

    def power_off(self, host: str) -> None:
        """End the host's first process; the kernel then ends all others in its namespace."""
        key = (self.folder / "hosts" / host).read_text()
        pid = int(key.split()[0])
        if _process_key(pid) == key:
            os.kill(pid, signal.SIGKILL)
            until(lambda: _process_key(pid) != key, f"{host} is off")

    def stop_qmaster(self) -> None:
        stops = self.messages.read_text().count("controlled shutdown")
        self.admin("qconf", "-km")
        until(lambda: self.messages.read_text().count("controlled shutdown") > stops, "the qmaster has stopped")

    def start_qmaster(self) -> None:
        self.admin("sge_qmaster")
        until(lambda: self.run("qconf", "-sh").returncode == 0, "the qmaster answers")

    def await_load(self, nodes: Sequence[str]) -> None:
        def reported() -> bool:
            hosts = ET.fromstring(self.admin("qhost", "-xml"))
            return all(
                hosts.findtext(f"host[@name='{node}']/hostvalue[@name='load_avg']", "-") != "-" for node in nodes
            )

        until(reported, "every node reports its load", 180)

    def _lay_out(self, nodes: Sequence[str], users: Sequence[str], first_job: int) -> None:
        self.folder.mkdir(parents=True)
        ids = {name: 2001 + index for index, name in enumerate([*users, COLLECTOR])}
        defaults = Path("/usr/share/gridengine/default-configuration").read_text()
        (self.folder / "hosts").mkdir()
        for name, text in {
            "etc/passwd": "root:x:0:0::/:/bin/sh\n"
            + "".join(f"{u}:x:{i}:2000::/home/{u}:/bin/sh\n" for u, i in ids.items()),
            "etc/group": "root:x:0:\nusers:x:2000:\n",
            "etc/hosts": "127.0.0.1 localhost\n"
            + "".join(f"{SUBNET}.{i} {h}\n" for i, h in enumerate([HEAD, *nodes], 1)),
            "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\nservices: files\nprotocols: files\n",
            f"{SGE_ROOT}/configuration": amended(defaults, dict(CONFIGURATION)),
            f"{SGE_ROOT}/load-sensor": LOAD_SENSOR,
            f"{SGE_ROOT}/default/common/bootstrap": BOOTSTRAP,
            f"{SGE_ROOT}/default/common/act_qmaster": f"{HEAD}\n",
            f"{SGE_ROOT}/default/spool/qmaster/jobseqnum": f"{first_job - 1}\n",
        }.items():
            self.write(name, text)
        for name in ("bin", "lib", "utilbin", "util"):
            (self.root / name).symlink_to(f"/var/lib/gridengine/{name}")
        for user, uid in (ids | {"root": 0}).items():
            self.path(f"home/{user}").mkdir(parents=True)
            os.chown(self.path(f"home/{user}"), uid, 2000)

    def _boot(self, host: str) -> int:
        command = [
            "setsid",
            "--fork",
            "unshare",
            *NAMESPACES,
            "--fork",
            "sh",
            "-c",
            BOOT,
            "boot",
            str(self.folder),
            host,
        ]
        with subprocess.Popen(
            command,
            env={"PATH": PATH},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            answer = process.stdout.readline().strip() if process.stdout else ""
        if not answer.isdigit():
            raise LabError(f"could not make the namespaces of {host}: {answer}")
        (self.folder / "hosts" / host).write_text(_process_key(int(answer)))
        return int(answer)

    def _pid(self, host: str) -> int:
        key = (self.folder / "hosts" / host).read_text()
        pid = int(key.split()[0])
        if _process_key(pid) != key:
            raise LabError(f"{host} is not up")
        return pid

    def _ip(self, host: str, *lines: str) -> None:
        command = ["nsenter", f"--target={self._pid(host)}", "--net", "ip", "-batch", "-"]
        subprocess.run(command, input="\n".join(lines), env={"PATH": PATH}, text=True, check=True)

    def _write_wrappers(self) -> None:
        settings = " ".join(f"{name}={value}" for name, value in ENVIRONMENT.items())
        enter = shlex.join(self._enter(HEAD, "${LAB_USER:-" + COLLECTOR + "}")).replace("'", '"')
        for client in CLIENTS:
            self.write(f"bin/{client}", f'#!/bin/sh\nPATH={PATH} {settings} exec {enter} {client} "$@"\n')

    # Commands

    def _enter(self, host: str, user: str) -> list[str]:
        enter = ["nsenter", f"--target={self._pid(host)}", *NAMESPACES, f"--wdns=/home/{user}"]
        return enter if user == "root" else [*enter, "setpriv", f"--reuid={user}", "--regid=users", "--clear-groups"]

    def run(
        self, *args: str, user: str = "root", host: str = HEAD, env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run a command in the cell, with nothing of the caller's environment."""
        clean = {
            **ENVIRONMENT,
            "PATH": PATH,
            "HOME": f"/home/{user}",
            "LOGNAME": user,
            "SHELL": "/bin/sh",
            **(env or {}),
        }
        return subprocess.run(
            [*self._enter(host, user), *args],
            env=clean,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=120,
        )

    def admin(self, *args: str, user: str = "root", host: str = HEAD, env: dict[str, str] | None = None) -> str:
        """Run a command that must succeed, and return its output."""
        done = self.run(*args, user=user, host=host, env={"SGE_SINGLE_LINE": "1"} if env is None else env)
        if done.returncode:
            raise LabError(f"{shlex.join(args)}: exit {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def write(self, inside: str, text: str) -> str:
        """Write a file under the cell's /opt or /home; one that starts with #! is executable."""
        path = self.path(inside)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}")
        draft.write_text(text)
        draft.chmod(0o755 if text.startswith("#!") else 0o644)
        draft.replace(path)
        return inside

    # Configuration: keyword arguments are Grid Engine's own attribute names.

    def _load(self, option: str, text: str, name: str = "object") -> None:
        self.admin("qconf", option, self.write(f"{SGE_ROOT}/edit/{name}", text))

    def configure(self, **changes: object) -> None:
        self._load("-Mconf", amended(self.admin("qconf", "-sconf"), changes), "global")

    def scheduler(self, **changes: object) -> None:
        self._load("-Msconf", amended(self.admin("qconf", "-ssconf"), changes))

    def queue(self, name: str, **changes: object) -> None:
        """Add a queue (on every node, unless told otherwise) or change one."""
        known = self.run("qconf", "-sq", name, env={"SGE_SINGLE_LINE": "1"})
        if known.returncode == 0:
            self._load("-Mq", amended(known.stdout, changes))
        else:
            basics = {"qname": name, "hostlist": "@allhosts", "pe_list": "NONE", "shell": "/bin/sh"}
            self._load("-Aq", amended(self.admin("qconf", "-sq"), basics | changes))

    def host(self, name: str, **changes: object) -> None:
        """Change an execution host, or the pseudo host `global`."""
        lines = self.admin("qconf", "-se", name).splitlines()
        editable = "\n".join(line for line in lines if not line.startswith(("load_values", "processors")))
        self._load("-Me", amended(editable, changes))

    def host_group(self, name: str, *hosts: str) -> None:
        self._put("hgrp", name, f"group_name {name}\nhostlist {' '.join(hosts)}\n")

    def resource(
        self,
        name: str,
        kind: str,
        consumable: str = "YES",
        default: str = "0",
        relop: str = "<=",
        requestable: str = "YES",
    ) -> None:
        """Add or redefine a complex attribute."""
        rows = [row.split() for row in self.admin("qconf", "-sc").splitlines() if not row.startswith("#")]
        shortcut = next((row[1] for row in rows if row[0] == name), name)
        rows = [row for row in rows if row[0] != name] + [
            [name, shortcut, kind, relop, requestable, consumable, default, "0"]
        ]
        self._load("-Mc", "".join(" ".join(row) + "\n" for row in rows))

    def parallel_environment(self, name: str, **settings: object) -> None:
        basics = (
            f"pe_name {name}\nslots 999\nuser_lists NONE\nxuser_lists NONE\nstart_proc_args NONE\nstop_proc_args NONE\n"
            "allocation_rule $pe_slots\ncontrol_slaves FALSE\njob_is_first_task TRUE\nurgency_slots min\n"
            "accounting_summary FALSE\nqsort_args NONE\n"
        )
        known = self.run("qconf", "-sp", name, env={"SGE_SINGLE_LINE": "1"})
        self._put("p", name, amended(basics if known.returncode else known.stdout, settings))

    def project(self, name: str, **settings: object) -> None:
        self._put("prj", name, amended(f"name {name}\noticket 0\nfshare 0\nacl NONE\nxacl NONE\n", settings))

    def calendar(self, name: str, year: str = "NONE", week: str = "NONE") -> None:
        self._put("cal", name, f"calendar_name {name}\nyear {year}\nweek {week}\n")

    def quota(self, name: str, *limits: str) -> None:
        """Add or replace a resource quota set; a limit reads like `users {*} to slots=4`."""
        text = "".join(f"  limit {limit}\n" for limit in limits)
        self.run("qconf", "-drqs", name)
        self._load("-Arqs", f"{{\n  name {name}\n  enabled TRUE\n{text}}}\n")

    def share_tree(self, shares: dict[str, int]) -> None:
        """One node for each project, within which all users are equal."""
        nodes = [("Root", 1, ",".join(str(1 + 2 * index) for index in range(len(shares))))]
        for project, share in shares.items():
            nodes += [(project, share, str(len(nodes) + 1)), ("default", 10, "NONE")]
        self._load(
            "-Astree",
            "".join(f"id={i}\nname={n}\ntype=0\nshares={s}\nchildnodes={c}\n" for i, (n, s, c) in enumerate(nodes)),
        )

    def _put(self, kind: str, name: str, text: str) -> None:
        exists = name in self.run("qconf", f"-s{kind}l").stdout.split()
        self._load(f"-{'M' if exists else 'A'}{kind}", text)

    def report_load(
        self, node: str, load: float = 0.05, cores: int = 4, memory_gb: int = 16, used_gb: float = 0.5, **more: object
    ) -> None:
        """Set what the node's load sensor reports."""
        values: dict[str, object] = {"num_proc": cores, "m_socket": 1, "m_core": cores, "m_thread": cores}
        values["cpu"] = f"{min(100, 100 * load / cores):.6f}"
        for span in ("avg", "short", "medium", "long"):
            values |= {f"load_{span}": f"{load:.6f}", f"np_load_{span}": f"{load / cores:.6f}"}
        for part, gb in {"total": memory_gb, "used": used_gb, "free": memory_gb - used_gb}.items():
            values |= {f"{kind}_{part}": f"{gb * 1024:.6f}M" for kind in ("mem", "virtual")}
        self.write(
            f"{SGE_ROOT}/load/{node}", "".join(f"{node}:{name}:{value}\n" for name, value in (values | more).items())
        )

    # Jobs and state

    def submit(
        self, user: str, name: str, options: str = "", script: str = "sleep 3600", env: dict[str, str] | None = None
    ) -> str:
        """Submit a shell script from the user's home and return the job number."""
        path = self.write(f"/home/{user}/{name}.sh", f"#!/bin/sh\n{script}\n")
        output = self.admin("qsub", "-terse", "-N", name, *shlex.split(options), path, user=user, env=env or {})
        return output.split()[-1].partition(".")[0]

    def clear_error(self, job: str) -> None:
        self.run("qmod", "-cj", job)  # exits with 1 even when it works

    def tasks(self) -> list[Task]:
        return parse_tasks(self.admin(*LISTING.split()))

    def state(self, job: str) -> str:
        """The state letters of `job` or `job.task`; empty once it has left the cell."""
        return state_of(job, self.tasks())

    def settle(self) -> None:
        """Return once the scheduler has had two whole runs in which to start whatever it can."""
        log = self.root / "default/common/schedd_runlog"
        for _ in range(2):
            log.write_text("")
            self.admin("qconf", "-tsm")
            until(lambda: "STOP-SCHEDULER-RUN" in log.read_text(), "the scheduler has run")
        time.sleep(1.5)

    def queue_state(self, instance: str) -> str:
        return ET.fromstring(self.admin("qstat", "-xml", "-f", "-q", instance)).findtext(".//Queue-List/state") or ""

    def records(self, job: str) -> list[Record]:
        """The accounting records of `job` or `job.task`."""
        text = self.accounting.read_text(errors="replace") if self.accounting.exists() else ""
        return [record for record in parse_records(text) if record.belongs_to(job)]
