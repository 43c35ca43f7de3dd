from scheduler_insight.domain.causes import Basis
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.jobs.record.polls import Recorded
from scheduler_insight.shares.entries import PREEMPTIONS, Party, Preemption
from scheduler_insight.shares.models import Book
from scheduler_insight.shares.preemptions import Claimants, Loss, earlier
from scheduler_insight.shares.reading import ShareSample

from .spans import Interval


def record_preemptions(book: Book, step: Interval, reading: ShareSample, jobs: Recorded) -> None:
    if not (losses := [loss for loss in reading.losses if _is_news(loss, step, reading, jobs)]):
        return
    snapshot, found = reading.snapshot, []
    # What grew during a gap says nothing about one moment in it.
    claimants = Claimants(snapshot, reading.before, {} if step.broken else reading.positions, reading.counted)
    for victim, containers, released, lost_seconds, reported in losses:
        gainers = claimants.beneficiaries(victim)
        found.append(
            Preemption(
                number=book.next_number(),
                start=snapshot.at.timestamp(),
                victim=_party(victim),
                project=victim.project,
                containers=containers,
                released=released,
                lost_seconds=lost_seconds,
                lost_basis=(Basis.REPORTED if reported else Basis.INFERRED).value,
                beneficiaries=list(map(_party, gainers)),
                beneficiary_basis=(Basis.INFERRED if gainers else Basis.UNKNOWN).value,
            )
        )
    PREEMPTIONS.append(step.cluster, {"": found})


def _party(app: Application) -> Party:
    return Party(app.id, app.name, app.user, app.queue)


def _is_news(loss: Loss, step: Interval, reading: ShareSample, jobs: Recorded) -> bool:
    """A scheduler lists ended applications again, old ones too when it restarts."""
    victim = loss.victim
    if old := earlier(reading.before, victim):
        return old.live
    if (stored := jobs.before.get(victim.id)) and not stored.detail.app.vanished:
        return victim.preempted_containers > stored.detail.app.preempted_containers
    return not victim.ended or victim.ended.timestamp() > min(step.unbroken_since, step.last)
