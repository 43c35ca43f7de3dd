"""What a poll could not read, as a verdict has to admit it."""

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Snapshot

# The setting that lists the kinds ("quota") and the objects ("acl.staff") that qconf has never shown.
UNREAD = "unread"
JOB_DETAILS = "the jobs' details"
# By the first word of their settings' names.
TITLES = {
    "complex": "resource definitions",
    "cluster": "cluster's configuration",
    "scheduler": "scheduler's configuration",
    "queue": "queues' settings",
    "quota": "quota rules",
    "sharetree": "share tree",
    "host": "hosts' settings",
    "pe": "parallel environments",
    "acl": "access lists",
    "hostgroup": "host groups",
    "project": "projects",
}
HOSTS_KEPT_MINUTES = 5
HOSTS_KEPT = (
    f"The hosts' settings are up to {HOSTS_KEPT_MINUTES} minutes old, except where the listing showed that a capacity "
    "had changed, and on hosts with access lists."
)
WITHOUT_DETAILS = "qstat -j could not be read, so a start time, -tc or -R y is not known."


def assumptions(snapshot: Snapshot) -> tuple[str, ...]:
    """They name no age, since a verdict whose words change is stored again."""
    found = []
    kinds = dict.fromkeys(name.partition(".")[0] for name in snapshot.settings.get(UNREAD, "").split())
    if titles := [f"the {TITLES[kind]}" for kind in kinds]:
        found.append(f"qconf did not show all of {wording.listing(titles)}, so a limit may be missing here.")
    if old := [part for part, answer in snapshot.answers.items() if answer.failed]:
        found.append(f"This poll could not read {wording.listing(old)}, so an earlier answer is used.")
    if snapshot.answers and JOB_DETAILS not in snapshot.answers and any(a.live for a in snapshot.applications.values()):
        found.append(WITHOUT_DETAILS)
    if snapshot.cursor.get("hosts_read_at"):
        found.append(HOSTS_KEPT)
    return tuple(found)
