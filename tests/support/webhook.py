import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cr3t-h00k-t0ken"


class Webhook(ThreadingHTTPServer):
    """On loopback. `messages` holds those that it accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages, self.calls, self.status = [], 0, 200
        self.on_call = lambda: None
        self.address = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls += 1
        self.server.on_call()
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send_response(self.server.status)
        self.end_headers()
        # Slack says so in words too.
        self.wfile.write(b"ok")

    def log_message(self, *args):
        pass
