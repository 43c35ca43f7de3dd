import pytest

from scheduler_insight.domain.cluster import Changes
from scheduler_insight.explain.model import BadRequest, NewRequest
from scheduler_insight.explain.whatif import what_if
from scheduler_insight.schedulers.slurm import commands
from tests.support.slurm import CATALOGUE, SLURM, collect, edited, frames, verdicts


def commands_of(scenario, id_):
    return [fix.command for fix in verdicts(frames(scenario)[0])[id_].fixes if fix.changes]


@pytest.mark.parametrize(
    ("scenario", "id_", "command"),
    [
        ("parent-account-cpus", "80059", "sacctmgr -i modify account where name=science set GrpTRES=cpu=8"),
        ("association-limits", "54217", "sacctmgr -i modify user where name=erin account=finance set MaxJobs=3"),
        ("array-throttle", "16239_3", "scontrol update JobId=16239 ArrayTaskThrottle=3"),
        ("backfill-too-long", "39941", "scontrol update JobId=39941 TimeLimit=01:30:00"),
        ("node-drained", "41992", "scontrol update NodeName=big01 State=RESUME"),
        ("holds", "55470", "scontrol release 55470"),
    ],
)
def test_the_first_command(scenario, id_, command):
    assert commands_of(scenario, id_)[0] == command


def test_a_group_limit_of_the_qos_sets_that_of_every_account_aside():
    frame = frames("account-cpus")[0]
    line = next(line for line in frame.commands[commands.LIMITS].stdout.split("\n") if line.startswith("QOS=normal"))
    frame = edited(frame, commands.LIMITS, (line, line.replace("GrpTRES=cpu=N(", "GrpTRES=cpu=100(")))
    assert verdicts(frame)["31228"].blocker == ""


def test_limits_bind_only_where_they_are_enforced():
    frame = edited(frames("qos-user-cpus")[0], commands.CONFIGURATION, ("associations,limits,qos,safe", "associations"))
    assert verdicts(frame)["34415"].blocker == ""


def test_priority_says_who_is_ahead_and_by_which_factor():
    summary = verdicts(frames("busy-day")[17])["57460"].summary
    assert "job 57459 (erin)" in summary
    assert summary.endswith("(72,428 against 29,571), mostly by fair share.")


def ask(scenario, options="", **changes):
    simulator = SLURM.wait_model(collect(frames(scenario)[0])).simulator()
    new = simulator.application_from(NewRequest(user="alice", options=options)) if options else None
    return what_if(simulator, CATALOGUE, Changes(**changes), new)


@pytest.mark.parametrize(
    ("options", "starts", "cause"),
    [
        ("-t 30", "now", "none"),
        ("-t 6:00:00", "later", "outranked"),
        ("-N 3 --exclusive -t 5", "later", "no-node-fits"),
        ("-t 5-0", "never", "never-fits"),
        ("--mem=64G", "never", "invalid-request"),
        ("--gres=gpu:1", "never", "invalid-request"),
        ("-A finance", "never", "access-denied"),
        ("-p nosuch", "never", "rejected"),
    ],
)
def test_what_if_of_a_request(options, starts, cause):
    found = ask("backfill-too-long", options).request
    assert (found.starts, found.verdict.cause) == (starts, cause)


@pytest.mark.parametrize("options", ["--nosuch", "-n x", "-c 0", "-t soon", "--mem=nan", "-w a[1-x]", "'", "-h"])
def test_options_that_sbatch_would_refuse_get_a_message(options):
    with pytest.raises(BadRequest) as refused:
        ask("healthy", options)
    assert "options" in refused.value.by_field


def test_what_if_of_a_setting():
    assert [job.id for job in ask("qos-user-cpus", settings={"qos.normal.MaxTRESPerUser.cpu": "8"}).start] == ["34415"]
    assert ask("qos-user-cpus", settings={"user.alice@physics.GrpTRES.cpu": "12"}).start == []


def test_settings_that_slurm_does_not_have_are_refused():
    simulator = SLURM.wait_model(collect(frames("healthy")[0])).simulator()
    wrong = {"qos.nosuch.GrpJobs": "1", "account.physics.MaxJobsPerUser": "1", "partition.batch.MaxTime": "long"}
    assert len(simulator.refusals(wrong | {"qos.normal.GrpTRES.mem": "4G"})) == 3
