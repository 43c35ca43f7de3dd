import logging
import math
import time

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from scheduler_insight.storage.outages import is_unwritable, log_outage
from scheduler_insight.worker import storage

log = logging.getLogger(__name__)

# Anybody may ask, and must not be able to keep the database's one writer busy.
WRITES_EVERY_S = 1
CANNOT_STORE = "the database cannot store anything"


class ProbeMiddleware(MiddlewareMixin):
    """Answers /healthz before all else: a probe comes without TLS or a login, and under any host name."""

    _written_at = -math.inf

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.path_info not in ("/healthz", "/healthz/"):
            return None
        trouble = self._trouble()
        headers = {"Cache-Control": "no-store"}
        return JsonResponse({"status": trouble or "ok"}, status=503 if trouble else 200, headers=headers)

    def _trouble(self) -> str:
        try:
            if time.monotonic() - self._written_at >= WRITES_EVERY_S:
                storage.write_a_row()
                self._written_at = time.monotonic()
            return CANNOT_STORE if storage.clusters_not_stored() else ""
        except Error as error:
            log_outage(log, "/healthz fails", error)
            return CANNOT_STORE if is_unwritable(error) else "the database does not answer"
