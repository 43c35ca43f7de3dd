"""What people have added to a cluster in the pages. Unlike its history, no poll or replay brings it back."""

from scheduler_insight.alerts.models import Destination, Silence
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.wording import counted
from scheduler_insight.problems.models import Acknowledgement, Thresholds


def describe_annotations(cluster: Cluster) -> str:
    """Such as "1 alert destination, 2 acknowledgements". Empty if there are none."""
    counts = {
        "alert destination": Destination.objects.filter(cluster=cluster).count(),
        "silence": Silence.objects.filter(cluster=cluster).count(),
        "acknowledgement": Acknowledgement.objects.filter(problem__cluster=cluster).count(),
    }
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    return ", ".join(parts + ["its thresholds"] * Thresholds.objects.filter(cluster=cluster).exists())
