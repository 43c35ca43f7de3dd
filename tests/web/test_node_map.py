"""The map on the Nodes page."""

import html
import re
from datetime import timedelta

import pytest

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.clusters.models import Node
from scheduler_insight.clusters.times import stamp
from scheduler_insight.queries.nodes import stranded
from tests.support.jobs import jobs_of
from tests.support.recordings import load

from .support import CELL, MASTER, PAGES, links_of, text_of

NODES, SLURM = f"{PAGES}/nodes/", "slurm/22.05.8/"
GB = 1024


def legend(response):
    return {row.label: row.count for row in response.context["map"].legend}


def cells(response):
    """What each cell says, by host."""
    titles = re.findall(r'tabindex="-?\d" title="([^"]*)"', response.text)
    return dict(html.unescape(title).split(": ", 1) for title in titles)


def listed(response):
    return [one["row"].host for one in response.context["page"]]


def waiting(cluster, cause):
    return next(job for job in jobs_of(cluster) if job.live and job.cause == cause)


@pytest.fixture
def busy(db):
    return load(SLURM + "busy-day")


def test_use_goes_by_the_fullest_resource_or_by_the_one_that_is_chosen(reader, busy):
    page = reader.get(NODES)
    assert cells(page)["gpu01"] == "Full (7 of 8 CPUs, 49 GB of 64 GB, 4 of 4 GPUs)"
    assert [(group.title, group.count) for group in page.context["map"].groups] == [("batch", 3), ("gpu", 1)]
    assert "CPUs 88% Memory 62% GPUs 100%" in text_of(page)
    assert cells(reader.get(NODES, {"resource": "cpus"}))["gpu01"] == "Not quite full (7 of 8 CPUs)"
    assert legend(reader.get(NODES, {"resource": "gpus"})) == {"Full": 1, "Has no GPUs": 3}
    assert listed(reader.get(NODES, {"sort": "-used-memory_mb"})) == ["gpu01", "cn01", "cn02", "cn03"]


def test_a_line_of_the_legend_narrows_the_list_and_keeps_every_cell(reader, busy):
    by_state = reader.get(NODES, {"colour": "state"})
    assert legend(by_state) == {"Up": 3, "Drain": 1}
    narrowed = reader.get(NODES, {"colour": "state", "only": by_state.context["map"].legend[1].id})
    assert (listed(narrowed), len(cells(narrowed)), narrowed.text.count("cell faded")) == (["cn03"], 4, 3)


def test_choices_that_mean_nothing_give_the_usual_map(reader, busy):
    odd = dict.fromkeys(("colour", "resource", "group", "only", "sort"), "<nonsense>")
    assert cells(reader.get(NODES, odd)) == cells(reader.get(NODES))
    assert reader.get(NODES, {"job": "<nonsense>"}).status_code == 404


def test_a_resource_that_the_scheduler_ignores_does_not_make_a_node_full(reader):
    load("vcores-ignored", 1)
    assert [name for name, _ in reader.get(NODES).context["resources"]] == ["memory_mb"]


def test_a_host_name_stays_text_and_an_id_without_an_address_has_no_link(reader, busy):
    Node.objects.filter(host="cn01").update(host='"><img src=x>', scheduler_id='a"b c')
    Node.objects.filter(host="cn02").update(scheduler_id="..")
    page = reader.get(NODES)
    assert ("<img" in page.text, '"><img src=x>' in cells(page), len(cells(page))) == (False, True, 4)
    assert f"{NODES}a%22b%20c/" in links_of(page)
    assert not any("/../" in link for link in links_of(page))


@pytest.mark.parametrize(
    ("used", "wasted"),
    [
        ({"cpus": 8, "memory_mb": 128 * GB, "gpus": 4}, {"cpus": 24}),
        ({"cpus": 32, "memory_mb": 120 * GB, "gpus": 1}, {"gpus": 3}),
        ({"cpus": 32, "memory_mb": 32 * GB, "gpus": 4}, {"memory_mb": 96 * GB}),
        # Jobs without GPUs can still come, and so can one of a single CPU or of 2 GB.
        ({"cpus": 4, "memory_mb": 8 * GB, "gpus": 4}, {}),
        ({"cpus": 31, "memory_mb": 126 * GB, "gpus": 0}, {}),
        # Memory is not counted, or not enforced.
        ({"cpus": 32, "memory_mb": 0, "gpus": 4}, {}),
        ({"cpus": 8, "memory_mb": 200 * GB, "gpus": 4}, {}),
    ],
)
def test_what_is_free_is_stranded_only_beside_something_used_up_that_every_job_needs(used, wasted):
    total = {"cpus": 32, "memory_mb": 128 * GB, "gpus": 4}
    assert stranded(total, used, list(total))[0] == wasted


def test_stranded_gpus_are_named_with_what_has_run_out(reader, busy):
    Node.objects.filter(host="gpu01").update(used={"cpus": 8, "memory_mb": 60 * GB, "gpus": 1})
    said = cells(reader.get(NODES, {"colour": "stranded"}))
    assert (said["gpu01"], said["cn02"]) == ("GPUs stranded, with no CPUs left (3 GPUs free)", "Nothing stranded")


def test_failures_are_counted_by_node_up_to_the_moment_and_a_user_sees_only_their_own(reader):
    cluster = load(CELL + "bad-host")
    failures = cluster.failures.filter(replaced_at=None)
    (host,), first = set(failures.values_list("node", flat=True)), failures.earliest("seen_at")
    said = cells(reader.get(NODES, {"colour": "failures"}))
    assert said.pop(host) == f"Suspect: it fails runs that other nodes do not ({failures.count()} failed)"
    assert set(said.values()) == {"No failed run"}
    at = first.seen_at + timedelta(seconds=1)
    earlier = failures.filter(seen_at__lte=at).count()
    assert earlier < failures.count()
    assert cells(reader.get(NODES, {"colour": "failures", "at": stamp(at)}))[host].endswith(f"({earlier} failed)")
    reader.force_login(add_user(first.user, Role.USER, "a long password"))
    own = cells(reader.get(NODES, {"colour": "failures"}))[host]
    assert own.endswith(f"runs ({failures.filter(user=first.user).count()} failed)")


def test_a_waiting_jobs_page_leads_to_its_map_with_counts_by_reason(reader, busy):
    job = waiting(busy, "cluster-full")
    (link,) = {link for link in links_of(reader.get(job.get_absolute_url())) if "job=" in link}
    page = reader.get(link)
    assert legend(page) == {"Not enough free CPUs": 2, "Out of service": 1, "Not in partition batch": 1}
    assert job.verdict.summary in text_of(page)


def test_a_user_sees_the_map_of_their_own_job_without_those_ahead_of_it(client, busy):
    job, ahead = waiting(busy, "outranked"), waiting(busy, "cluster-full")
    assert ahead.scheduler_id in job.verdict.summary
    client.force_login(add_user(job.user, Role.USER, "a long password"))
    page = client.get(NODES, {"job": job.scheduler_id})
    assert "Has room, but is kept for a job with higher priority" in legend(page)
    assert not re.search(rf"\b({ahead.scheduler_id}|{ahead.user}|{ahead.name})\b", page.text)
    assert client.get(NODES, {"job": ahead.scheduler_id}).status_code == 404


def test_the_map_of_a_job_rewinds_and_says_when_it_cannot(reader):
    cluster = load("queue-am-limit", 1)
    job, at = waiting(cluster, "am-limit"), stamp(cluster.read_at + timedelta(seconds=1))
    asked = {"job": job.scheduler_id, "at": at}
    assert legend(reader.get(NODES, asked)) == legend(reader.get(NODES, {"job": job.scheduler_id}))
    assert "Has room, but a limit stops the application: AM share" in legend(reader.get(NODES, asked))
    cluster.polls.update(snapshot=None)
    page = reader.get(NODES, asked)
    assert (page.context["colour"], "no poll that is still kept shows this wait" in text_of(page)) == ("use", True)


def test_the_map_says_so_when_it_is_not_about_the_job(reader, busy):
    page = reader.get(NODES, {"job": waiting(busy, "none").scheduler_id})
    assert (page.context["colour"], "It does not wait for a node" in text_of(page)) == ("use", True)


def test_a_framework_that_takes_no_offers_has_nothing_to_test_nodes_against(reader):
    job = waiting(load(MASTER + "suppressed", 1), "not-asking")
    assert "shows no request of it" in text_of(reader.get(NODES, {"job": job.scheduler_id}))
    assert "job=" not in reader.get(job.get_absolute_url()).text


def test_a_slurm_node_lists_the_jobs_that_wait_for_room_in_its_partition(reader, busy):
    def causes(host):
        return {group["cause"] for group in reader.get(f"{NODES}{host}/").context["held_back"]}

    assert (causes("cn01"), causes("gpu01")) == ({"cluster-full", "outranked"}, {"no-node-fits"})
