"""A recording that is loaded under the name of an earlier one takes over what people added to that."""

from itertools import count

from django.db import transaction

from scheduler_insight.alerts.models import Destination, Silence
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.problems.models import Acknowledgement, Thresholds

MAX_STEM = 50


@transaction.atomic
def save_in_place_of_earlier(cluster: Cluster) -> Cluster | None:
    """Gives the earlier recording of that name. It is only renamed, so a replay that is killed loses nothing."""
    if earlier := Cluster.objects.select_for_update().filter(name=cluster.name, recording=True).first():
        names = (f"{cluster.name[:MAX_STEM]}.old{number if number > 1 else ''}" for number in count(1))
        earlier.name = next(name for name in names if not Cluster.objects.filter(name=name).exists())
        earlier.save(update_fields=["name"])
    cluster.full_clean()
    cluster.save()
    if earlier:
        _move_alert_settings(earlier, cluster)
    return earlier


@transaction.atomic
def finish_replacing(earlier: Cluster, cluster: Cluster) -> bool:
    """Moves each acknowledgement to the same problem. Says whether the earlier recording could then be deleted."""
    problems = {(problem.kind, problem.key, problem.opened_at): problem for problem in cluster.problems.all()}
    acknowledgements = Acknowledgement.objects.filter(problem__cluster=earlier)
    for one in acknowledgements.select_related("problem"):
        if same := problems.get((one.problem.kind, one.problem.key, one.problem.opened_at)):
            acknowledgements.filter(pk=one.pk).update(problem=same)
    if acknowledgements.exists() or earlier.imports.exists():
        return False
    earlier.delete()
    return True


@transaction.atomic
def undo_replacing(earlier: Cluster, cluster: Cluster) -> None:
    _move_alert_settings(cluster, earlier)
    Cluster.objects.filter(pk=cluster.pk).delete()
    Cluster.objects.filter(pk=earlier.pk).update(name=cluster.name)


def _move_alert_settings(old: Cluster, new: Cluster) -> None:
    for model in (Destination, Silence, Thresholds):
        model._default_manager.filter(cluster=old).update(cluster=new)
