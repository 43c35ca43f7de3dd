from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.history.models import Cluster


def catalogue_for(cluster: Cluster) -> Catalogue:
    return Catalogue(cluster.scheduler.rules)
