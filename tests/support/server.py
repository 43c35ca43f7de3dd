"""A scheduler on loopback that answers from one recorded frame, or misbehaves on demand."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scheduler_insight.sources.base import Reply, post_key

from .recordings import YARN


class RecordedServer:
    def __init__(self, frame, tls=None, stand_in=YARN.collector.stand_in):
        self.frame = frame
        self.requests = []
        # Called with the handler first. It returns a Reply, True if it has answered by itself, or None.
        self.interfere = lambda handler: None
        self._stand_in = stand_in
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _reply(self, handler):
        path = re.sub(r"[?&]user\.name=[^&]*", "", handler.path)
        if handler.command == "POST":
            path = post_key(path, json.loads(handler.rfile.read(int(handler.headers["Content-Length"]))))
        recorded = self.frame.replies.get(path) or self._stand_in(self.frame, path)
        return self.interfere(handler) or recorded or Reply(404, "text/plain", "not recorded")

    def _handler(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.requests.append(self)
                with suppress(OSError):
                    if (reply := server._reply(self)) is not True:
                        content = reply.body.encode()
                        self.send_response(reply.status)
                        for name, value in {
                            "Content-Type": reply.type,
                            "Content-Length": len(content),
                            **reply.headers,
                        }.items():
                            self.send_header(name, value)
                        self.end_headers()
                        self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *args):
                pass

        return Handler
