"""Whether the other replies of a poll contradict what its listing has lost."""

from collections.abc import Mapping

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.schedulers.doubts import ListingCheck

from .reading.details import Details
from .reading.listing import Listing
from .reading.reports import Host


def is_doubted(
    doubts: ListingCheck, before: Snapshot, listing: Listing, details: Details, hosts: Mapping[str, Host]
) -> bool:
    """`qstat -j` and `qhost` run after the listing, so what they still show had not gone when it was made."""
    if before.doubted:
        return False
    numbers = {job.number for job in listing.jobs}
    lost = {id_: app for id_, app in before.applications.items() if app.live and (app.array or id_) not in numbers}
    live = {number for number, job in details.jobs.items() if not job.finished}
    if shown := {id_: app for id_, app in lost.items() if (app.array or id_) in live}:
        return bool(doubts.kept("job", shown, "qstat -j says otherwise"))
    if lost and not numbers and (used := _slots_used(listing, hosts)):
        return bool(doubts.kept("job", lost, f"it still counts {wording.counted(used, 'used slot')}"))
    listed = {(instance.queue, instance.host) for instance in listing.instances}
    instances = {
        f"{queue}@{name}": instance
        for name, node in before.nodes.items()
        for queue, instance in node.instances.items()
        if (queue, name) not in listed and name in hosts and queue in hosts[name].slots_used
    }
    return bool(doubts.kept("queue instance", instances, "qhost says otherwise"))


def _slots_used(listing: Listing, hosts: Mapping[str, Host]) -> int:
    by_qhost = sum(sum(host.slots_used.values()) for host in hosts.values())
    return max(by_qhost, sum(listed.instance.slots_used for listed in listing.instances))
