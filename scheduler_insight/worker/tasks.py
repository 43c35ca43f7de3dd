"""All the work that is done in the background. The embedded loop and Celery both ask what is due, and do it here.

A task may be started twice, late or in two places at once: its lease makes that harmless.
"""

import logging
import multiprocessing
from collections.abc import Callable
from ctypes import c_bool

from django.contrib.sessions.models import Session
from django.utils import timezone

from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.jobs.models import Forecaster
from scheduler_insight.jobs.record.forecasts import learn_from_history
from scheduler_insight.storage.outages import is_outage, is_unwritable, log_outage
from scheduler_insight.trends.record.history import count_some

from . import import_queue, leases
from .clock import shared_now
from .logs import read_logs
from .reclassify import PAUSE_S, behind, reclassify_awhile
from .retention import prune_awhile
from .schedule import POLL, due_clusters, poll_if_due

log = logging.getLogger(__name__)

ALERTS_EVERY_S = 5
UPKEEP_EVERY_S = 2
LOGS_EVERY_S = 5
SESSIONS_EVERY_S = 3600
AFTER_A_FAULT_S = 30
IMPORTS = "imports"

# In shared memory, so that the processes which a worker has forked see it too.
stopping = multiprocessing.RawValue(c_bool, False)


def _alerts(held: leases.HeldLease) -> float:
    dispatch()
    return ALERTS_EVERY_S


def _imports(held: leases.HeldLease) -> float:
    import_queue.import_next(lambda: not stopping.value and held.renew())
    return 0


def _logs(held: leases.HeldLease) -> float:
    read_logs(lambda: not stopping.value and held.renew())
    return LOGS_EVERY_S


def _upkeep(held: leases.HeldLease) -> float:
    names = behind()
    for name in names:
        if not stopping.value:
            reclassify_awhile(name)
    if unlearned := Forecaster.objects.filter(knows_history=False, cluster__recording=False).first():
        learn_from_history(unlearned.cluster)
    with leases.held("sessions") as sweep:
        if sweep:
            Session.objects.filter(expire_date__lt=timezone.now()).delete()
            sweep.rest_s = SESSIONS_EVERY_S
    more_to_prune = prune_awhile(lambda: not stopping.value)
    if names or more_to_prune:
        return 0
    return PAUSE_S if count_some() else UPKEEP_EVERY_S


# Each has one lease for the whole site, so together they never fill more slots than this. It gives its time of rest.
BESIDE_POLLS: dict[str, Callable[[leases.HeldLease], float]] = {
    "alerts": _alerts,
    IMPORTS: _imports,
    "logs": _logs,
    "upkeep": _upkeep,
}


def due() -> list[str]:
    now = shared_now()
    polls = [f"{POLL}{cluster.pk}" for cluster in due_clusters(now)]
    others = [name for name in BESIDE_POLLS if name != IMPORTS or import_queue.waiting().exists()]
    unavailable = leases.unavailable(now)
    return [name for name in (*others, *polls) if name not in unavailable]


def do(name: str) -> None:
    """Never raises. What is left undone is due again."""
    try:
        if name.startswith(POLL):
            poll_if_due(int(name.removeprefix(POLL)))
            return
        with leases.held(name) as held:
            if held:
                try:
                    held.rest_s = BESIDE_POLLS[name](held)
                except Exception as error:
                    held.rest_s = 0 if is_outage(error) and not is_unwritable(error) else AFTER_A_FAULT_S
                    raise
    except Exception as error:
        report(f"The task {name} failed", error)


def report(what: str, error: Exception) -> None:
    if is_outage(error):
        log_outage(log, what, error)
    else:
        log.error(what, exc_info=error)
