"""A full YARN cluster that moves on step by step. Its replies are those of a recorded one, multiplied.

Every tenth queue is a parent of nine leaves. A leaf may grow to four times its guarantee.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from scheduler_insight.schedulers.yarn.manager import API

from .workload import FEWEST_USERS, NODES, QUEUES, TURNOVER, USERS, Users, host_name, recorded

APPLICATIONS, RUNNING_SHARE, NODE_MB, LEAVES, STRETCH, MASTERS_SHARE = 10_000, 0.7, 65536, 9, 4, 0.1
AMOUNT = re.compile(r'"<(\d+) (\d+)>"')


class Habit(NamedTuple):
    queue: str
    master_mb: int
    container_mb: int
    containers: int


@dataclass(eq=False)
class App:
    id: str
    user: str
    habit: Habit
    submitted: datetime
    started: datetime | None = None
    ended: datetime | None = None
    failed: bool = False
    # Each with its node and size. The first is the master.
    containers: list = field(default_factory=list)

    @property
    def held(self):
        return sum(mb for _, mb in self.containers), len(self.containers)

    @property
    def master(self):
        return (self.habit.master_mb, 1) if self.containers else (0, 0)

    @property
    def asked(self):
        """The size of a container, and how many."""
        more = self.habit.containers + 1 - len(self.containers)
        return (self.habit.container_mb, more) if self.containers else (self.habit.master_mb, 1)


def amount(mb, vcores):
    """Stands for a resource object until the reply is text."""
    return f"<{int(mb)} {int(vcores)}>"


def sum_of(pairs):
    return amount(*map(sum, zip((0, 0), *pairs, strict=True)))


def ms(moment):
    return int(moment.timestamp() * 1000) if moment else 0


class Cluster:
    def __init__(self, scale, now):
        self.nodes = [host_name(number) for number in range(round(NODES * scale))]
        parents = [f"root.division{number:02}" for number in range(max(round(QUEUES * scale) // (LEAVES + 1), 1))]
        self.tree = {parent: [f"{parent}.team{number}" for number in range(LEAVES)] for parent in parents}
        leaves = [leaf for some in self.tree.values() for leaf in some]
        self.size, self.guarantee = round(APPLICATIONS * scale), len(self.nodes) * NODE_MB // len(leaves)

        def habit(random):
            sizes = random.choice((1024, 2048, 2048, 4096)), random.choice((2048, 4096, 4096, 8192, 16384))
            return Habit(random.choice(leaves), *sizes, random.choice((0, 1, 2, 2, 3, 4, 6)))

        self._users = Users(max(round(USERS * scale), FEWEST_USERS), habit)
        self._random, self._number, self.now = self._users.random, 0, now - timedelta(minutes=30)
        self._used, self._masters, self._leaves = Counter(), Counter(), leaves
        self.live, self.ended = [], []
        self._learn(recorded("yarn/3.4.3"))
        self._submit()
        self._schedule(round(self.size * RUNNING_SHARE))

    def step(self, now):
        self.now, count = now, round(self.size * TURNOVER)
        running = [app for app in self.live if app.started]
        for app in self._random.sample(running, min(count, len(running))):
            app.ended, app.failed = now, self._random.random() < 0.1
            self._masters[app.habit.queue] -= app.habit.master_mb
            for node, mb in app.containers:
                self._used.subtract({node: mb, app.habit.queue: mb})
            self.ended.append(app)
        self.live = [app for app in self.live if not app.ended]
        self._schedule(count)
        self._submit()

    def _submit(self):
        while len(self.live) < self.size:
            self._number += 1
            user, habit = self._users.draw()
            # Shared accounts submit to many queues.
            habit = habit._replace(queue=self._random.choice(self._leaves)) if user < "user005" else habit
            self.live.append(App(f"application_1798210725217_{self._number:04}", user, habit, self.now))

    def _schedule(self, masters):
        roomy = self._random.sample(self.nodes, len(self.nodes))
        for app in self.live:
            if masters and not app.started and not self._over_master_share(app) and self._grant(app, roomy):
                app.started, masters = self.now, masters - 1
                self._masters[app.habit.queue] += app.habit.master_mb
        for app in self.live:
            while app.started and app.asked[1] and self._grant(app, roomy):
                pass

    def _over_master_share(self, app):
        return self._masters[app.habit.queue] + app.habit.master_mb > self._master_cap

    @property
    def _master_cap(self):
        return int(self.guarantee * STRETCH * MASTERS_SHARE) // 1024 * 1024

    def _grant(self, app, roomy):
        mb, queue = app.asked[0], app.habit.queue
        if self._used[queue] + mb > self.guarantee * STRETCH:
            return False
        if node := next((node for node in roomy if self._used[node] + mb <= NODE_MB), None):
            app.containers.append((node, mb))
            self._used.update({node: mb, queue: mb})
            roomy.remove(node)
            roomy += [node] * (self._used[node] < NODE_MB)
        return bool(node)

    def _learn(self, frames):
        self._replies = {path: reply.body for path, reply in frames[len(frames) // 2].replies.items()}
        listings = (json.loads(frame.replies[f"{API}/apps"].body)["apps"] for frame in frames[5::5])
        apps = [app for listing in listings for app in listing["app"]]

        def first(test):
            return next(filter(test, apps))

        self._running = first(lambda app: app["state"] == "RUNNING" and app.get("resourceRequests"))
        self._accepted = first(lambda app: "is Activated" in app["diagnostics"])
        self._not_activated = first(lambda app: "AM resource limit exceeded" in app["diagnostics"])
        self._endings = [first(lambda app: app["finalStatus"] == "SUCCEEDED"), first(lambda a: a["state"] == "FAILED")]
        self._node = self._recorded("/nodes")["nodes"]["node"][0]
        self._root = self._recorded("/scheduler")["scheduler"]["schedulerInfo"]
        self._parent = next(queue for queue in self._root["queues"]["queue"] if queue["queueType"] == "parent")
        self._leaf = next(queue for queue in self._root["queues"]["queue"] if queue["queueType"] == "leaf")
        resource = json.dumps(self._node["totalResource"], separators=(",", ":"))
        self._resource = re.sub(r"(?<=:)32\b", r"\\2", re.sub(r"(?<=:)65536\b", r"\\1", resource))

    def _recorded(self, path):
        return json.loads(self._replies[API + path])

    def _text(self, payload):
        text = AMOUNT.sub(self._resource, json.dumps(payload, separators=(",", ":")))
        # This version writes a map as one "entry" after another.
        return text.replace('"next entry"', '"entry"')

    def listings(self):
        """The large replies, by path."""
        apps = {"apps": {"app": [self._report(app) for app in self.live]}}
        running = sum(bool(app.started) for app in self.live)
        metrics = self._recorded("/metrics")["clusterMetrics"] | {"appsRunning": running}
        found = {"/apps": apps, "/scheduler": self._scheduler(), "/nodes": self._node_reports()}
        return {
            API + path: self._text(payload)
            for path, payload in {**found, "/metrics": {"clusterMetrics": metrics}}.items()
        }

    def detail(self, path):
        """Any other reply, or None."""
        base = path.partition("?")[0]
        if "states=FINISHED" in path:
            since = int(path.partition("finishedTimeBegin=")[2] or 0)
            return self._text({"apps": {"app": [self._report(app) for app in self.ended if ms(app.ended) >= since]}})
        if base in ("/conf", f"{API}/info", f"{API}/get-node-labels"):
            return self._replies[base]
        if "activities" in base:
            kind = re.search(r"actions=\w+|nodeId", path)[0]
            reply = next(body for recorded_path, body in self._replies.items() if kind in recorded_path)
            return re.sub(r'(?<="timestamp":)\d+', str(ms(self.now)), reply)
        if found := re.fullmatch(rf"{API}/apps/(\w+)/appattempts/\w+/containers", base):
            # It may have ended since the listing.
            containers = next((app.containers for app in self.live if app.id == found[1]), ())
            placed = [{"assignedNodeId": f"{n}:8041", "allocatedMB": mb, "allocatedVCores": 1} for n, mb in containers]
            return self._text({"container": placed})
        return None

    def _usage(self, template, apps):
        first = template["resourceUsagesByPartition"][0]
        usage = {
            "used": sum_of(app.held for app in apps),
            "pending": sum_of((app.asked[0] * app.asked[1], app.asked[1]) for app in apps),
            "amUsed": sum_of(app.master for app in apps),
            "amLimit": amount(self._master_cap, 1),
        }
        return {"resourceUsagesByPartition": [first | usage]}

    def _report(self, app):
        waiting = self._not_activated if self._over_master_share(app) else self._accepted
        template = self._endings[app.failed] if app.ended else self._running if app.started else waiting
        seconds = int(((app.ended or self.now) - app.started).total_seconds()) if app.started else 0
        (mb, vcores), (size, count) = app.held, app.asked
        report = template | {
            **{"id": app.id, "user": app.user, "queue": app.habit.queue, "name": f"{template['name']}-{app.id[-3:]}"},
            **{"startedTime": ms(app.submitted), "launchTime": ms(app.started), "finishedTime": ms(app.ended)},
            **{"elapsedTime": ms(self.now) - ms(app.submitted), "memorySeconds": mb * seconds},
            **{"vcoreSeconds": vcores * seconds, "appNodeLabelExpression": "", "amNodeLabelExpression": ""},
            **{
                name: template[name].replace(template["id"][12:], app.id[12:])
                for name in ("trackingUrl", "diagnostics", "amContainerLogs")
                if name in template
            },
            "resourceSecondsMap": {
                "entry": {"key": "memory-mb", "value": str(mb * seconds)},
                "next entry": {"key": "vcores", "value": str(vcores * seconds)},
            },
        }
        if app.started:
            report |= {
                "masterNodeId": f"{app.containers[0][0]}:8041",
                "amHostHttpAddress": f"{app.containers[0][0]}:8042",
            }
        else:
            told = report["diagnostics"].partition("] ")[2].replace("6144", str(self._master_cap))
            report["diagnostics"] = f"[{app.submitted:%a %b %d %H:%M:%S %z %Y}] {told}"
        if app.ended:
            return report
        request = {"capability": amount(size, 1), "numContainers": count, "nodeLabelExpression": ""}
        return report | {
            **{"allocatedMB": mb, "allocatedVCores": vcores, "runningContainers": vcores},
            "resourceRequests": [self._running["resourceRequests"][0] | request] * bool(count),
            "resourceInfo": self._usage(self._running["resourceInfo"], [app]),
        }

    def _node_reports(self):
        counts = Counter(node for app in self.live for node, _ in app.containers)
        reports = [
            self._node
            | {"id": f"{node}:8041", "nodeHostName": node, "nodeHTTPAddress": f"{node}:8042", "rack": f"/rack{n // 40}"}
            | {"numContainers": counts[node], "usedMemoryMB": self._used[node], "usedVirtualCores": counts[node]}
            | {"usedResource": amount(self._used[node], counts[node]), "lastHealthUpdate": ms(self.now)}
            for n, node in enumerate(self.nodes)
        ]
        return {"nodes": {"node": reports}}

    def _scheduler(self):
        members, total = defaultdict(list), len(self.nodes) * NODE_MB
        for app in self.live:
            members[app.habit.queue].append(app)

        def queue(template, path, apps, percent, guaranteed, most):
            shares = {
                "capacity": percent,
                "maxCapacity": 100 * most / total,
                "maxAMLimitPercentage": 100 * MASTERS_SHARE,
            }
            shares |= {"effectiveMinResource": amount(guaranteed, guaranteed // 2048)}
            shares |= {"effectiveMaxResource": amount(most, most // 2048)}
            capacities = [template["capacities"]["queueCapacitiesByPartition"][0] | shares]
            named = {"queueName": path.rpartition(".")[2], "queuePath": path, "numApplications": len(apps)}
            used = {"resources": self._usage(template["resources"], apps)} if "resources" in template else {}
            return template | named | used | {"capacities": {"queueCapacitiesByPartition": capacities}}

        def leaf(path):
            user, owners = self._leaf["users"]["user"][0], defaultdict(list)
            for app in members[path]:
                owners[app.user].append(app)
            users = [user | {"username": n, "resources": self._usage(user["resources"], a)} for n, a in owners.items()]
            own = {"users": {"user": users}, "numActiveApplications": len(members[path]), "userLimitFactor": 2}
            own["configuredMaxAMResourceLimit"] = MASTERS_SHARE
            return queue(self._leaf, path, members[path], 100 / LEAVES, self.guarantee, self.guarantee * STRETCH) | own

        def parent(path):
            apps = [app for below in self.tree[path] for app in members[below]]
            report = queue(self._parent, path, apps, 100 / len(self.tree), self.guarantee * LEAVES, total)
            return report | {"queues": {"queue": [leaf(below) for below in self.tree[path]]}}

        root = queue(self._root, "root", [], 100, total, total) | {"queues": {"queue": list(map(parent, self.tree))}}
        return {"scheduler": {"schedulerInfo": root}}
