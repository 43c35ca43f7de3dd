import json
import lzma

import pytest

from tests.support.recordings import path_of

from .reading import FOLDER, explain

RUNNING = (FOLDER / "gridengine-running-qstat-j.xml").read_text()
LISTINGS = {
    "qstat -xml -u *": "qstat -u *",
    "qstat -xml -f -r -ext -urg -pri -explain aAcE -u *": "qstat -f -explain aAcE -u *",
}
SCENES = [
    "job-in-error",
    "quota-user",
    "pe-fragmented",
    "memory-full",
    "healthy-no-info",
    "queues-disabled",
    "host-lost",
    "odd-names",
]


def verdicts(text):
    jobs = explain(text).applications
    return {job.id: (job.user, job.state, job.verdict.cause, job.verdict.rule, job.verdict.facts) for job in jobs}


def printed(loaded):
    recorded = lzma.decompress(path_of(f"gridengine/8.1.9/{loaded}").read_bytes()).splitlines()
    return {line: reply["stdout"] for line, reply in json.loads(recorded[len(recorded) // 2])["commands"].items()}


def test_a_full_instance_says_nothing_of_a_running_job():
    found = explain(RUNNING)
    assert (found.id, found.name, found.user, found.state) == ("4711", "align", "user41", "running")
    assert found.verdict.cause == "none"


def test_a_waiting_job_is_marked_at_the_line_of_its_message():
    found = explain(RUNNING.replace(">128<", ">0<"))
    assert (found.state, found.verdict.cause, found.lines) == ("waiting", "cluster-full", (27,))


def test_elements_in_a_jobs_environment_are_not_read():
    environment = "<JB_env_list><VA_value>&lt;JAT_status&gt;128</VA_value></JB_env_list><JB_ja_tasks>"
    assert explain(RUNNING.replace(">128<", ">0<").replace("<JB_ja_tasks>", environment)).state == "waiting"


@pytest.mark.parametrize("loaded", SCENES)
def test_xml_and_plain_output_give_the_same_verdicts(loaded):
    output = printed(loaded)
    details = {line.replace("-j", "-xml -j"): line for line in output if line.startswith("qstat -j ")}
    assert details
    for xml, plain in (LISTINGS | details).items():
        assert verdicts(output[xml]) == verdicts(output[plain]) != {}, xml


def test_in_the_details_of_all_jobs_each_has_only_its_own_messages():
    found = explain(printed("quota-user")["qstat -xml -j *"]).applications
    assert [(job.state, job.verdict.cause) for job in found] == [("waiting", "user-limit"), *[("running", "none")] * 4]


def test_another_instance_that_is_disabled_says_nothing_of_a_running_job():
    found = verdicts(printed("healthy")["qstat -f -explain aAcE -u *"])
    assert {id_: verdict[2] for id_, verdict in found.items()} == {"52704": "none", "": "node-unavailable"}


def test_a_job_on_a_silent_host_is_told_so():
    assert verdicts(printed("host-lost")["qstat -f -explain aAcE -u *"])["39359"][2] == "node-unavailable"


def test_a_running_job_does_not_wait_for_want_of_scheduling_info():
    assert explain(printed("healthy-no-info")["qstat -j 38440"]).verdict.cause == "none"


@pytest.mark.parametrize(("asked", "cause"), [("all.q@node01.lab", "cluster-full"), ("*@node02", "node-unavailable")])
def test_only_the_hosts_that_a_job_asked_for_count(asked, cause):
    verdict = explain(
        f"job_number: 5\nhard_queue_list: {asked}\n"
        'scheduling info: queue instance "all.q@node01" dropped because it is full\n'
        'queue instance "all.q@node02" dropped because it is disabled'
    ).verdict
    assert (verdict.cause, verdict.further) == (cause, ())
