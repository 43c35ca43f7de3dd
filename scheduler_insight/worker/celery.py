"""The Celery application. Redis only carries the names of tasks, so nothing is lost with it."""

import logging
import warnings
from typing import Any

from celery import Celery, beat, signals
from django.conf import settings
from django.db import connection
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from . import tasks
from .heartbeats import HeartbeatSender
from .models import Heartbeat
from .schedule import POLL

log = logging.getLogger(__name__)

QUEUE = "scheduler-insight"
TICK_S = 0.5
AFTER_A_FAULT_S = 3
BROKER_TIMEOUT_S = 10
# Every call to a scheduler has a deadline; this is for a poll that hangs in spite of that.
LONGEST_POLL_S = 1800
# Python seldom gives memory back, and any process may get the largest cluster next.
REPLACED_ABOVE_KB = 512 << 10

app = Celery("scheduler_insight")
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    broker_transport_options={
        "socket_timeout": BROKER_TIMEOUT_S,
        "socket_connect_timeout": BROKER_TIMEOUT_S,
        "socket_keepalive": True,
        # Otherwise a task that ends while Redis is away keeps its slot, and a worker with none left never reconnects.
        "ack_emulation": False,
    },
    beat_scheduler=f"{__name__}:BeatScheduler",
    task_default_queue=QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    # With these two, a worker takes no task while all its slots are busy.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_max_memory_per_child=REPLACED_ABOVE_KB,
)
# Celery asks for a choice on cancelling whenever Redis restarts, even though one is made above.
warnings.filterwarnings("ignore", message=r"\s*In Celery 5\.1 we introduced")


# Messages that wait in Redis during an upgrade carry this name.
@app.task(name="scheduler_insight.polling.tasks.chore")
def task(name: str) -> None:
    tasks.do(name)


class BeatScheduler(beat.Scheduler):
    """Hands out what the database says is due, and only once the last round has been taken.

    So the queue never holds a task twice, however long the workers are away.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._sender = HeartbeatSender(Heartbeat.Role.BEAT)

    def tick(self, *args: Any, **options: Any) -> float:
        try:
            self._hand_out()
            self._sender.send()
        except (BrokerError, RedisError) as error:
            log.warning("Cannot reach Redis (%s)", error)
            return AFTER_A_FAULT_S
        except Exception as error:
            tasks.report("Cannot look up what is due", error)
            connection.close()
            return AFTER_A_FAULT_S
        return TICK_S

    def _hand_out(self) -> None:
        with self.app.producer_or_acquire() as producer:
            broker = producer.connection.ensure_connection(max_retries=0)
            if not broker.default_channel.client.llen(QUEUE):
                for name in tasks.due():
                    limit = LONGEST_POLL_S if name.startswith(POLL) else None
                    task.apply_async((name,), producer=producer, time_limit=limit)


_worker_sender = HeartbeatSender(Heartbeat.Role.WORKER)


@signals.heartbeat_sent.connect
def _show_life(**details: Any) -> None:
    try:
        _worker_sender.send()
    except Exception as error:
        tasks.report("Cannot note that this worker is alive", error)
    finally:
        # The processes that this one forks must not share it.
        connection.close()


@signals.worker_shutting_down.connect
def _interrupt_long_tasks(**details: Any) -> None:
    tasks.stopping.value = True
