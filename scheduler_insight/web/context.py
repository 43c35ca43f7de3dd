from typing import Any

from django.conf import settings
from django.http import HttpRequest

from scheduler_insight.history.models import Cluster


def site(request: HttpRequest) -> dict[str, Any]:
    return {
        "all_clusters": Cluster.objects.only("name", "kind"),
        "demo": settings.DEMO,
        "refresh_s": settings.REFRESH_S,
    }
