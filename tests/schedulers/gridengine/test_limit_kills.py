"""Kills for a limit that the `failed` code does not tell. The records are made up, in Open Cluster Scheduler's form."""

import json

import pytest
from msgspec.structs import replace

from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.schedulers.gridengine.endings.accounting import Reader
from scheduler_insight.schedulers.gridengine.endings.lives import History
from tests.support.cells import CATALOGUE, collect, frames, record, verdicts

GB = 2**30
SETTINGS = {"scheduler.maxujobs": "0"}
EXECD = "execd@node01"


def ending(limits, status=137, by="", settings=SETTINGS, failed=100, slots=1, **used):
    usage = {"ru_wallclock": 60, "cpu": 30, "maxvmem": GB} | used
    line = {
        **{"job_number": 7, "owner": "alice", "qname": "all.q", "hostname": "node01", "slots": slots},
        **{"start_time": 1767268800_000000, "end_time": 1767268860_000000, "failed": failed, "exit_status": status},
        **{"category": limits and f"-scope global -hard -l {limits}", "deleted_by": by, "usage": {"eusage": usage}},
    }
    (app,) = History(settings)([Reader().read(json.dumps(line).encode())])
    verdict = explain_ending(app, CATALOGUE)
    return app.state, verdict.cause, verdict.facts.get("resource")


@pytest.mark.parametrize("by", ["", EXECD])
@pytest.mark.parametrize("set_by", ["job", "queue"])
@pytest.mark.parametrize(
    ("limit", "value", "status", "cause"),
    [
        ("h_rt", "60", 137, "time-limit"),
        ("h_cpu", "29", 137, "time-limit"),
        ("h_vmem", "512M", 137, "memory-limit"),
        ("h_fsize", "1M", 153, "disk-limit"),
        ("s_rt", "60", 138, "time-limit"),
        ("s_cpu", "29", 152, "time-limit"),
        ("s_vmem", "512M", 152, "memory-limit"),
        ("s_rss", "512M", 152, "memory-limit"),
        ("s_fsize", "1M", 153, "disk-limit"),
    ],
)
def test_each_limit_is_found_among_roomy_others(limit, value, status, cause, set_by, by):
    limits = {"h_rt": "9000", "h_cpu": "9000", "h_vmem": "8G", limit: value}
    if set_by == "job":
        found = ending(",".join(map("=".join, limits.items())), status, by)
    else:
        found = ending("", status, by, SETTINGS | {f"queue.all.q.{name}": most for name, most in limits.items()})
    assert found == ("failed", cause, limit)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ({"limits": "h_rt=9000,h_vmem=8G,h_rss=512M", "by": EXECD}, ("failed", "memory-limit", "h_rss")),
        ({"limits": "h_rt=61,h_rss=512M", "by": EXECD}, ("failed", "time-limit", "h_rt")),
        ({"limits": "h_rt=9000,h_vmem=1G", "by": EXECD, "maxvmem": 0}, ("failed", "memory-limit", "h_vmem")),
        ({"limits": "h_vmem=512M", "by": EXECD, "status": 143}, ("failed", "memory-limit", "h_vmem")),
        ({"limits": "h_vmem=512M", "failed": 0}, ("failed", "memory-limit", "h_vmem")),
        ({"limits": "h_rt=50", "by": "qmaster@head", "ru_wallclock": 0}, ("failed", "time-limit", "h_rt")),
        ({"limits": "", "by": EXECD}, ("failed", "other", None)),
        ({"limits": "h_vmem=512M", "by": "bob@head"}, ("killed", "killed", None)),
        ({"limits": "h_vmem=512M", "slots": 4}, ("killed", "killed", None)),
        ({"limits": "h_rss=512M"}, ("killed", "killed", None)),
        ({"limits": "h_rt=9000 -scope global -soft -l h_vmem=512M"}, ("killed", "killed", None)),
        ({"limits": "h_rt=9000 -scope master -hard -l h_vmem=512M"}, ("failed", "memory-limit", "h_vmem")),
        ({"limits": "h_vmem=1G -scope slave -hard -l h_vmem=1M", "slots": 2}, ("killed", "killed", None)),
        ({"limits": "h_rt=9000", "by": "qmaster@head", "failed": 25, "status": 0}, ("failed", "other", None)),
        (
            {"limits": "h_cpu=29", "settings": {"cluster.execd_params": "ACCT_RESERVED_USAGE=true"}},
            ("killed", "killed", None),
        ),
    ],
)
def test_a_daemon_is_no_person_and_a_person_is_no_limit(given, read):
    assert ending(**given) == read


@pytest.mark.parametrize(
    ("logged", "cause"),
    [
        ('job 7 exceeds job hard limit "h_rss" of queue "all.q@node01" (9.0 > limit:8.0)', "memory-limit"),
        ("job 7.1 exceeded soft wallclock time - initiate soft notify method", "killed"),
    ],
)
def test_the_hosts_messages_name_a_hard_limit_that_the_record_hides(logged, cause):
    files = {"accounting": record(failed=100, status=137), "node01/messages": f"now|main|node01|W|{logged}\n"}
    assert verdicts(replace(frames("success")[0], files=files))["7"].cause == cause


def test_a_run_under_which_the_clock_stepped_back_is_no_time_limit():
    line = record(start=5000, end=1400, failed=100, status=137, category="-l h_rt=60").replace(
        ":-3600:", ":4294963696:"
    )
    app = collect(replace(frames("success")[0], files={"accounting": line})).applications["7"]
    assert (app.state, app.ended, app.resource_seconds) == ("killed", app.started, {})
