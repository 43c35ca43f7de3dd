"""Other ways in: the command line, a caller without rights, and a standby ResourceManager."""

from yarnlab import Tasks, until
from yarnlab.apps import ENDED, hog
from yarnlab.cluster import API
from yarnlab.config import roomy
from yarnlab.stage import Stage, check, scenario

HALVES = {"root.etl": roomy(50), "root.adhoc": roomy(50)}


@scenario({**HALVES, "root.etl": roomy(50, maximum_am_resource_percent=0.05)})
def command_line(s: Stage) -> None:
    """What `yarn application -status` and `-list` print for applications in six states and for an unknown one."""
    names = ("word count", "revenue-report", "churn-model", "notebook-1")
    done, gave_up, too_big, killed = (s.start("bob", "adhoc", name, kind="Apache Flink") for name in names)
    done.finish()
    gave_up.finish("FAILED", "checkpoint 41 could not be restored")
    too_big.run(hog(1300))
    killed.kill("olga")
    running = s.start("alice", "etl", "orders-daily", Tasks(2), am_mb=2048)
    waiting = s.submit("carol", "etl", "stock-sync", am_mb=2048)
    for app in (done, gave_up, too_big, killed):
        app.await_state(*ENDED)
    causes = {
        done.id: "succeeded",
        gave_up.id: "application-error",
        too_big.id: "memory-limit",
        killed.id: "killed",
        running.id: "none",
        waiting.id: "am-limit",
    }
    calls = [("-status", id) for id in (*causes, done.id[:-4] + "0099")] + [("-list",), ("-list", "-appStates", "ALL")]
    frame = s.frame("six applications", {" ".join(("yarn application", *call)): s.cluster.cli(*call) for call in calls})
    s.pasted += [
        {"frame": frame, "command": f"yarn application -status {id}", "cause": causes[id], "facts": {}} for id in causes
    ]
    for app, state in ((done, "succeeded"), (gave_up, "failed"), (too_big, "failed"), (killed, "killed")):
        s.has_ended(app, state, causes[app.id])
    s.fine(running)
    s.is_waiting(waiting, "am-limit", says="AM resource limit exceeded", holders=[running])


@scenario(
    {"root": {"acl_administer_queue": " "}, **HALVES, "root.etl": roomy(50, maximum_am_resource_percent=0.05)},
    site={"yarn.acl.enable": "true", "yarn.admin.acl": "yarn"},
)
def caller_without_rights(s: Stage) -> None:
    """ACLs are on and the collector is no administrator, so replies about applications come with parts left out."""
    running = s.submit("alice", "etl", "orders-daily", am_mb=2048)
    running.await_state("RUNNING")
    waiting = s.submit("carol", "etl", "stock-sync", am_mb=2048)
    until("the text", lambda: waiting.report["diagnostics"])
    s.frame("one runs, one waits")
    check(s.seen(running)["startedTime"] == 0, "times are hidden")
    s.claim(running, "running", "none")
    s.is_waiting(waiting, "am-limit", says="AM resource limit exceeded")


@scenario(HALVES, standby=True)
def standby(s: Stage) -> None:
    """The replies of the second of two ResourceManagers: while the first is active, while neither is, and after it took over."""
    second = f"{s.cluster.network}.2"
    s.start("alice", "etl", "orders-daily")
    s.frame("rm.lab is active", host=second)
    check("Location" in s.frames[-1]["replies"][f"{API}/apps"]["headers"], "the standby redirects")
    s.stand()
    s.cluster.yarn("rmadmin", "-transitionToStandby", "rm")
    s.frame("neither is active", host=second)
    s.cluster.yarn("rmadmin", "-transitionToActive", "rm2")
    app = s.submit("bob", "adhoc", "revenue-report")
    until("it to run", lambda: '"RUNNING"' in s.cluster.request(f"{API}/apps/{app.id}/state", host=second)["body"])
    s.frame("rm2.lab is active", host=second)
    s.fine(app)
