"""What would give other users away to a reader who may see only their own jobs: names, job ids and personal queues."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from scheduler_insight.clusters.state import ClusterState

from .lists import ended_jobs
from .live import live_jobs
from .people import users_of
from .queries import find_job

A_USER, A_JOB = "(another user)", "(another user's job)"
PERSONAL_QUEUE = "(personal queue "
# The names of jobs that ended earlier are no longer in any text that a scheduler writes.
LATEST_ENDED = 2000
SHORTEST_NAME = 4
# These name no person, and are common words in paths and messages.
SYSTEM_ACCOUNTS = frozenset(
    (
        *("root", "admin", "nobody", "user", "default", "test", "unknown", "hadoop", "hdfs", "yarn", "mapred"),
        *("hive", "spark", "hbase", "oozie", "flink", "mesos", "marathon", "sge", "sgeadmin"),
    )
)


class Others:
    """Those of one cluster. Nothing is read before it is needed."""

    def __init__(self, state: ClusterState, own: frozenset[str]) -> None:
        self.state, self.cluster, self.own = state, state.cluster, own
        self._own_ids: dict[str, bool] = {}

    @cached_property
    def _jobs(self) -> list[tuple[str, str, str, str]]:
        ended = (
            ended_jobs(self.state).order_by("-since").values_list("scheduler_id", "user__text", "name", "queue__text")
        )
        live = ((job.scheduler_id, job.user, job.name, job.queue) for job in live_jobs(self.state))
        return [*live, *ended[:LATEST_ENDED]]

    @cached_property
    def _users(self) -> set[str]:
        return set(users_of(self.state)) - self.own - SYSTEM_ACCOUNTS

    @cached_property
    def _queues(self) -> dict[str, int]:
        return dict(self.cluster.queues.values_list("path", "pk"))

    def hidden_names(self) -> Iterator[tuple[str, str]]:
        """Each with what stands in for it."""
        users_by_name = defaultdict(set)
        for id_, user, name, _ in self._jobs:
            for text in {name, id_, *id_.split("/", 1)}:
                users_by_name[text].add(user)
        yield from ((text, A_JOB) for text, users in users_by_name.items() if len(users) == 1 and _is_telling(text))
        yield from ((user, A_USER) for user in self._users)

    def shown_names(self) -> Iterator[str]:
        """These stay, even where another user's job has the same name."""
        yield from (self.cluster.name, *self.own, *self._queues.keys() - self.personal_queues.keys())
        yield from (name for node in self.cluster.nodes.values_list("scheduler_id", "host") for name in node)
        for id_, user, name, _ in self._jobs:
            yield from (name, id_, *id_.split("/", 1)) if user in self.own else ()

    @cached_property
    def personal_queues(self) -> dict[str, str]:
        """Those that are named after another user and that nobody else uses, each with the path shown instead."""
        separator, users_in = self.cluster.scheduler.terms.separator, defaultdict(set)
        for _, user, _, queue in self._jobs:
            users_in[queue].add(user)
        found = {}
        for path, key in self._queues.items():
            above, _, leaf = path.rpartition(separator)
            # YARN writes the dots of a user's name so.
            if (user := leaf.replace("_dot_", ".")) in self._users and users_in[path] <= {user}:
                found[path] = f"{above}{separator if above else ''}{PERSONAL_QUEUE}{key})"
        for path in users_in.keys() & self._queues.keys():
            if users_in[path] & self.own:
                found = {other: shown for other, shown in found.items() if not path.startswith(other + separator)}
        return found

    def note_own(self, id_: str) -> None:
        self._own_ids[id_] = True

    def is_own_id(self, text: str) -> bool:
        """For what the scheduler's `job_ids` has found. An id that no poll has seen is another's."""
        ids = self.cluster.scheduler.texts.ids_meant(text, ())
        for id_ in ids:
            if id_ not in self._own_ids:
                self._own_ids[id_] = bool(find_job(self.state, id_, self.own))
        return any(self._own_ids[id_] for id_ in ids)


def _is_telling(name: str) -> bool:
    """A plain word or a number, such as `sleep` or `42`, stands in many texts that are not about that job."""
    return len(name) >= SHORTEST_NAME and not name.isalpha() and sum(map(str.isalpha, name)) >= SHORTEST_NAME - 1
