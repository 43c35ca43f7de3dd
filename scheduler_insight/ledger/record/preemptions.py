from scheduler_insight.domain.causes import Basis
from scheduler_insight.ledger.models import Preemption
from scheduler_insight.ledger.preemptions import Claimants, Loss, earlier
from scheduler_insight.ledger.reading import Reading

from .spans import Step, application_rows, key_of


def record_preemptions(step: Step, reading: Reading) -> None:
    losses = [loss for loss in reading.losses if _is_news(loss, step, reading)]
    rows = application_rows(step.cluster, (loss.victim for loss in losses))
    snapshot, before, found = reading.snapshot, reading.before, []
    # What grew during a gap says nothing about one moment in it.
    claimants = Claimants(snapshot, before, {} if step.broken or not losses else reading.positions, reading.counted)
    for victim, containers, released, lost_seconds, reported in losses:
        gainers = claimants.beneficiaries(victim)
        found.append(
            Preemption(
                cluster=step.cluster,
                victim_id=rows[key_of(victim)],
                tally=victim.preempted_containers,
                at=snapshot.at,
                containers=containers,
                released=released,
                lost_seconds=lost_seconds,
                lost_basis=(Basis.REPORTED if reported else Basis.INFERRED).value,
                beneficiaries=[{"id": a.id, "name": a.name, "user": a.user, "queue": a.queue} for a in gainers],
                beneficiary_basis=(Basis.INFERRED if gainers else Basis.UNKNOWN).value,
            )
        )
    Preemption.objects.bulk_create(found, ignore_conflicts=True)


def _is_news(loss: Loss, step: Step, reading: Reading) -> bool:
    """A scheduler lists ended applications again, old ones too when it restarts."""
    if old := earlier(reading.before, loss.victim):
        return old.live
    return not loss.victim.ended or loss.victim.ended.timestamp() > min(step.unbroken_since, step.last)
