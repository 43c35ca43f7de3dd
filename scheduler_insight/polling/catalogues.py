from scheduler_insight.catalogue import layers
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.history.models import Cluster


def catalogue_for(cluster: Cluster) -> Catalogue:
    return layers.catalogue(cluster.kind, stored_edits(), cluster.name)
