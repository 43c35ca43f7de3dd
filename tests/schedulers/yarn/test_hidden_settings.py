import pytest

from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.schedulers.yarn import names
from tests.support.fixes import first_change
from tests.support.recordings import YARN, answering, body, collect, frames, snapshot_of, verdicts_of, with_app

CAPACITY_XML = """<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>a</value></property>
  <property><name> yarn.scheduler.capacity.user.bob.max-parallel-apps </name><value>
    2
  </value></property>
  <property><name>ssl.server.keystore.password</name><value>CANARY</value></property>
</configuration>"""
FAIR_XML = """<allocations>
  <queue name="etl"><maxAMShare>0.2f</maxAMShare><queue name="night"><maxAMShare>-1</maxAMShare></queue></queue>
  <user name="bob"><maxRunningApps>3</maxRunningApps></user>
</allocations>"""


@pytest.mark.parametrize(
    ("recording", "calculator"), [("vcores-bind", names.DOMINANT), ("vcores-ignored", names.MEMORY_ONLY)]
)
def test_the_calculator_is_inferred_when_the_configuration_cannot_be_read(recording, calculator):
    snapshot = collect(answering(frames(recording)[1], "/scheduler-conf", "no", status=400))
    assert snapshot.settings[names.CALCULATOR] == calculator
    assert snapshot.assumed[names.CALCULATOR].startswith("inferred")


def test_a_default_is_marked_as_assumed():
    assert snapshot_of("no-nodes-registered", 1).assumed[names.CALCULATOR].startswith("assumed")


def test_the_fair_am_share_is_inferred():
    assert snapshot_of("fair-am-share", 1).settings["root.etl.maxAMShare"] == "0.1"


def test_a_users_hidden_cap_is_inferred_where_no_queue_cap_explains_the_wait():
    frame = frames("max-parallel-apps")[1]
    scheduler = body(frame, "/scheduler")
    for queue in scheduler["scheduler"]["schedulerInfo"]["queues"]["queue"]:
        queue["maxParallelApps"] = 2**31 - 1
    verdict = verdicts_of(collect(with_app(answering(frame, "/scheduler", scheduler), 3, user="alice")))[3]
    assert (verdict.cause, [holder.user for holder in verdict.holders]) == ("app-count-limit", ["alice"])
    assert first_change(verdict).settings == ["yarn.scheduler.capacity.user.alice.max-parallel-apps=2"]
    assert any("inferred from how many this user runs" in line for line in verdict.assumptions)


def test_the_fair_schedulers_cap_text_is_dropped_once_the_numbers_have_room():
    frame = frames("fair-max-running-apps")[1]
    assert verdicts_of(collect(frame, with_app(frame, 1, state="KILLED", finishedTime=1)))[2].cause != "app-count-limit"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_capacity_file_gives_its_scheduler_settings_and_nothing_else(encoding):
    assert YARN.hidden_settings.read(CAPACITY_XML.encode(encoding)) == {
        names.CALCULATOR: names.MEMORY_ONLY,
        "yarn.scheduler.capacity.root.queues": "a",
        "yarn.scheduler.capacity.user.bob.max-parallel-apps": "2",
    }


def test_a_fair_file_gives_shares_and_user_caps():
    assert YARN.hidden_settings.read(FAIR_XML.encode()) == {
        "queueMaxAMShareDefault": "0.5",
        "root.etl.maxAMShare": "0.2",
        "root.etl.night.maxAMShare": "-1",
        "user.bob.maxRunningApps": "3",
    }


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (CAPACITY_XML[:-5], "line 8"),
        ("<html/>", "<html>"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><configuration>&b;</configuration>', "not well-formed"),
        (FAIR_XML.replace("0.2f", "0,2"), "root.etl.maxAMShare must be a number"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, says):
    with pytest.raises(BadSetting, match=says):
        YARN.hidden_settings.read(content.encode())
