from typing import Any

from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

THREADS = 8
MAX_REQUEST_BYTES = 16 << 20


def listen(host: str, port: int) -> tuple[Any, str]:
    """A server that is bound and not yet running, and its address."""
    try:
        server = create_server(
            get_wsgi_application(),
            host=host,
            port=port,
            threads=THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            ident="",
        )
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot listen on {host}:{port} ({error}); choose another --port.") from error
    return server, f"http://{f'[{host}]' if ':' in host else host}:{getattr(server, 'effective_port', port)}/"
