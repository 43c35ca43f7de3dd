"""The vocabulary that all schedulers share. These codes are public: add to them, and rename none."""

from enum import StrEnum


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    KILLED = "killed"
    UNKNOWN = "unknown"


LIVE_STATES = (State.WAITING, State.RUNNING)


class Basis(StrEnum):
    REPORTED = "reported"
    INFERRED = "inferred"
    UNKNOWN = "unknown"


class Fault(StrEnum):
    USER = "user"
    CONFIGURATION = "configuration"
    CLUSTER = "cluster"
    CONTENTION = "contention"
    NONE = "none"


class Cause(StrEnum):
    NEVER_FITS = "never-fits"
    HELD = "held"
    APP_COUNT_LIMIT = "app-count-limit"
    AM_LIMIT = "am-limit"
    USER_LIMIT = "user-limit"
    QUEUE_LIMIT = "queue-limit"
    NODE_UNAVAILABLE = "node-unavailable"
    PLACEMENT = "placement"
    NO_NODE_FITS = "no-node-fits"
    CLUSTER_FULL = "cluster-full"
    OUTRANKED = "outranked"
    NOT_ASKING = "not-asking"
    LAUNCHING = "launching"
    AWAITING_RESOURCES = "awaiting-resources"

    INVALID_REQUEST = "invalid-request"
    ACCESS_DENIED = "access-denied"
    REJECTED = "rejected"

    SUCCEEDED = "succeeded"
    APPLICATION_ERROR = "application-error"
    MEMORY_LIMIT = "memory-limit"
    TIME_LIMIT = "time-limit"
    DISK_LIMIT = "disk-limit"
    LAUNCH_FAILURE = "launch-failure"
    PREEMPTED = "preempted"
    NODE_LOST = "node-lost"
    KILLED = "killed"
    VANISHED = "vanished"

    LEDGER_VIOLATION = "ledger-violation"
    OTHER = "other"
    NONE = "none"

    @property
    def label(self) -> str:
        return LABELS.get(self) or self.replace("-", " ").capitalize()


LABELS = {Cause.AM_LIMIT: "AM limit", Cause.APP_COUNT_LIMIT: "Too many jobs", Cause.NONE: "Nothing wrong"}
