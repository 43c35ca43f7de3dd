from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from scheduler_insight.clusters.models import Cluster

from .models import Alert, Delivery, Silence


def expired(cluster: Cluster, before: datetime) -> list[QuerySet[Any]]:
    """Tests, and silences of all clusters, go with whichever cluster is pruned first."""
    return [
        Alert.objects.filter(cluster=cluster, closed_at__lt=before),
        Silence.objects.filter(Q(cluster=cluster) | Q(cluster=None), until__lt=before),
        Delivery.objects.filter(alert=None, created_at__lt=before),
    ]
