import logging
import sys
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from scheduler_insight.storage.outages import without_outage_tracebacks

THREADS = 8
MAX_HEADER_BYTES = 64 << 10
# An open page keeps its connection. This stays below the usual limit of 1,024 open files.
MAX_CONNECTIONS = 800
IDLE_S = 60
DATABASE_CONNECTION_S = 300
# A thread waits this long for its turn after each row that it reads, while another computes. Python's own is 5 ms.
TURN_S = 0.0005


def listen(host: str, port: int, threads: int = THREADS) -> tuple[Any, str]:
    """A server that is bound and not yet running, and its address."""
    sys.setswitchinterval(TURN_S)
    # Connecting takes as long as many answers do, so each thread keeps its connection.
    settings.DATABASES["default"] |= {"CONN_MAX_AGE": DATABASE_CONNECTION_S, "CONN_HEALTH_CHECKS": True}
    logging.getLogger("django.request").addFilter(without_outage_tracebacks)
    try:
        server = create_server(
            get_wsgi_application(),
            host=host,
            port=port,
            threads=threads,
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            max_request_header_size=MAX_HEADER_BYTES,
            connection_limit=MAX_CONNECTIONS,
            channel_timeout=IDLE_S,
            asyncore_use_poll=True,
            # So a proxy may pass the prefix on or strip it.
            url_prefix=settings.PUBLIC.path,
            # ProxyMiddleware decides whom to believe, as waitress knows only one proxy.
            clear_untrusted_proxy_headers=False,
            ident="",
        )
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot listen on {host}:{port} ({error}); choose another --port.") from error
    return server, f"http://{f'[{host}]' if ':' in host else host}:{getattr(server, 'effective_port', port)}/"
