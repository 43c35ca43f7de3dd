from scheduler_insight.catalogue import layers
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.rules import Catalogue


def catalogue_for(cluster: Cluster) -> Catalogue:
    return layers.catalogue(cluster.kind, stored_edits(), cluster.name)
