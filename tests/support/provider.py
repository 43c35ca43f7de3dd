"""An OpenID Connect provider on loopback. It signs in whoever `claims` describes, without asking."""

import base64
import hashlib
import json
import secrets
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT, SECRET = "insight", "the-client-secret"


@cache
def key(name):
    return rsa.generate_private_key(65537, 2048)


class Provider:
    def __init__(self):
        self.claims = {"sub": "1001", "preferred_username": "alice"}
        # These replace parts of what it would send.
        self.in_token, self.in_userinfo, self.in_discovery = {}, {}, {}
        self.sign = lambda claims: jwt.encode(claims, key("own"), "RS256", {"kid": "1"})
        # The client's registration, which it enforces, and the methods of the calls that it got.
        self.secret, self.method, self.tried = SECRET, "client_secret_basic", []
        self._grants = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/realm"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, page, given, authorization):
        if page == "openid-configuration":
            pages = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
            return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **pages, **self.in_discovery}
        if page == "keys":
            public = jwt.algorithms.RSAAlgorithm.to_jwk(key("own").public_key(), as_dict=True)
            return 200, {"keys": [public | {"kid": "1", "alg": "RS256"}]}
        if page == "authorization":
            self._grants[code := secrets.token_hex(8)] = given
            return 302, f"{given['redirect_uri']}?{urlencode({'code': code, 'state': given['state']})}"
        if page == "token":
            return self._token(given, authorization)
        return (200, self.claims | self.in_userinfo) if authorization == "Bearer access" else (401, {})

    def _token(self, given, authorization):
        if authorization:
            method, pair = "client_secret_basic", base64.b64decode(authorization.removeprefix("Basic ")).decode()
            client, secret = map(unquote_plus, pair.split(":", 1))
        else:
            method, client, secret = "client_secret_post", given["client_id"], given["client_secret"]
        self.tried.append(method)
        if (method, client, secret) != (self.method, CLIENT, self.secret):
            return 401, {"error": "invalid_client"}
        grant = self._grants.pop(given["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(given["code_verifier"].encode()).digest()).rstrip(b"=")
        if (grant.get("code_challenge"), grant.get("redirect_uri")) != (challenge.decode(), given["redirect_uri"]):
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT, "iat": now, "exp": now + 300, "nonce": grant["nonce"]}
        return 200, {
            "access_token": "access",
            "id_token": self.sign(claims | {"sub": self.claims["sub"]} | self.in_token),
        }

    def _handler(self):
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
                given = dict(parse_qsl(body.decode() or address.query))
                status, answer = provider._answer(address.path.rpartition("/")[2], given, self.headers["Authorization"])
                self.send_response(status)
                self.send_header(*(("Location", answer) if status == 302 else ("Content-Type", "application/json")))
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            do_POST = do_GET

            def log_message(self, *args):
                pass

        return Handler
