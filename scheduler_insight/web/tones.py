"""Healthy is grey, so that trouble stands out."""

from scheduler_insight.domain.causes import Cause, State

CALM = {Cause.NONE, Cause.SUCCEEDED, Cause.LAUNCHING, Cause.HELD, Cause.KILLED, Cause.NOT_ASKING, State.RUNNING}
CROWDED = {Cause.CLUSTER_FULL, Cause.NO_NODE_FITS, Cause.OUTRANKED}
HELD_UP = {
    *(Cause.AM_LIMIT, Cause.APP_COUNT_LIMIT, Cause.USER_LIMIT, Cause.QUEUE_LIMIT, Cause.PLACEMENT),
    *(Cause.AWAITING_RESOURCES, Cause.VANISHED, State.WAITING, State.UNKNOWN),
}


def tone(cause_or_state: str) -> str:
    tones = (("calm", CALM), ("info", CROWDED), ("warn", HELD_UP))
    return next((name for name, members in tones if cause_or_state in members), "bad")
