"""Applies a fix's changes to the real ResourceManager, as a script that knows only the public interface would."""

import re
from dataclasses import replace

from tests.lab.yarn import yarnlab
from tests.live.yarn_lab import apps, config

STEPS = {"maximum-am-resource-percent": 0.01, "maxAMShare": 0.01, "user-limit-factor": 0.1}
MEMORY = re.compile(r"(?<=memory=)\d+|\d+(?= mb)")
VCORES = re.compile(r"(?<=vcores=)\d+|\d+(?= vcores)")


class Waiter:
    """The application under test. Its master's request, or its containers', is what has to be served."""

    def __init__(self, cluster, app, job):
        self.cluster, self.app, self.job = cluster, app, job
        self.for_master = app.report["state"] == "ACCEPTED"
        self.missing = apps.pending(app.report)
        self.wanted = 1 if self.for_master else app.report["runningContainers"] + self.missing

    def served(self):
        report = self.app.report
        return report["state"] == "RUNNING" and report["runningContainers"] >= self.wanted

    def apply(self, changes):
        settings = {}
        for change in changes:
            if "setting" in change:
                path, name = self._split(change["setting"])
                settings.setdefault(path, {})[name] = change["value"]
            elif "request" in change:
                self._ask_instead(change["request"])
            elif change.get("action") == "restore":
                self.cluster.set_health(change["node"], "")
            elif change.get("action") == "move":
                self.cluster.relabel(change["node"], change["partition"])
        if settings:
            self.cluster.change(settings)
        for id_ in (id_ for change in changes for id_ in change.get("end", ())):
            if (holder := yarnlab.App(self.cluster, id_)).report["state"] not in apps.ENDED:
                holder.kill("yarn")

    def _split(self, setting):
        name = setting.removeprefix(config.CAPACITY)
        path = max((p for p in ["root", *self.cluster.setup.queues] if name.startswith(f"{p}.")), key=len)
        return path, name.removeprefix(f"{path}.")

    def _ask_instead(self, request):
        job = self.job
        label = request.get("partition", job.label) or None
        if self.for_master:
            self.app.kill("yarn")
            size = {"am_mb": int(request.get("memory_mb", job.am_mb)), "am_vcores": int(request.get("vcores", 1))}
            self.app = yarnlab.submit(self.cluster, job.user, job.queue, "again", label=label, **size)
            return
        count = request.get("containers", self.missing)
        self.wanted += count - self.missing
        size = {
            "mb": int(request.get("memory_mb", job.tasks.mb)),
            "vcores": int(request.get("vcores", job.tasks.vcores)),
        }
        host = None if "nodes" in request else job.tasks.host
        self.app.ask_instead(replace(job.tasks, count=count, label=label, host=host, **size))


def one_step_less(changes, settings, resource):
    """The same changes with one holder fewer, or else with the last setting one step lower. None if neither applies.

    A step back to the present value leaves that setting out.
    """
    *others, last = changes
    if "end" in last:
        return [*others, {"end": last["end"][:-1]}]
    if "setting" not in last or last["value"] == "-1" or last["setting"].endswith(".capacity"):
        return None
    value = last["value"]
    if MEMORY.search(value):
        pattern, step = (VCORES, 1) if resource == "vcores" else (MEMORY, 1024)
        lower, now = int(pattern.search(value)[0]) - step, int(pattern.search(settings[last["setting"]])[0])
        value = pattern.sub(str(lower), value)
    else:
        lower = round(float(value) - STEPS.get(last["setting"].rpartition(".")[2], 1), 4)
        now, value = float(settings.get(last["setting"], 0)), f"{lower:g}"
    return others if lower <= now else [*others, {**last, "value": value}]
