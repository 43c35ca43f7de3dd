"""Facts of a verdict by which a waiting job is listed under queues and nodes. Names in them are split by spaces."""

# For a job that has no single queue yet: those that could take it.
QUEUES = "possible_queues"
# Where room on only a few of its queues' nodes would help: those.
HOSTS = "possible_hosts"
# Where room on no node would help, as with a licence.
SCOPE, CLUSTER_WIDE = "scope", "cluster"
