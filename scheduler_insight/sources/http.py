"""Read-only HTTP calls, with a deadline and a size cap."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import requests
import urllib3
from msgspec.structs import replace

from . import credentials, knox
from .base import JSON, ErrorKind, Output, Piece, Reply, SourceError
from .deadline import DeadlineSession

CONNECT_S = 5
CHUNK_BYTES = 1 << 20
KEPT_HEADERS = ("Location", "WWW-Authenticate")


class HttpOptions(credentials.Credentials, frozen=True, omit_defaults=True):
    user_name: str = ""
    ca_file: str = ""
    timeout_s: float = 30
    max_reply_mb: float = 256


class HttpSource:
    def __init__(self, endpoints: Sequence[str], options: HttpOptions) -> None:
        self.endpoints = endpoints
        self._options = options
        self._session = DeadlineSession()
        self._ahead_s: float | None = None
        # Proxy variables and ~/.netrc would send calls and credentials where the operator did not say.
        self._session.trust_env = False
        self._session.verify = options.ca_file or True
        if options.user_name:
            self._session.params = {"user.name": options.user_name}

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        reply = self._call(endpoint, path, accept, None)
        knox.check(endpoint, path, reply)
        return reply

    def post(self, endpoint: str, path: str, call: Mapping[str, str]) -> Reply:
        return self._call(endpoint, path, JSON, call)

    def _call(self, endpoint: str, path: str, accept: str, call: Mapping[str, str] | None) -> Reply:
        options, address = self._options, knox.address(endpoint, path)
        if endpoint not in self.endpoints:
            # A password is for the managers alone. A Kerberos ticket is good only for the host that gets it.
            options = replace(options, basic_user="", password_file="", password_env="")
        sent = credentials.authorization(options, endpoint)
        try:
            with self._session.request(
                "POST" if call else "GET",
                address,
                json=call,
                headers={"Accept": accept, "Authorization": sent.header or None},
                # requests hands this on as it is.
                timeout=urllib3.Timeout(options.timeout_s, connect=CONNECT_S),  # type: ignore[arg-type]
                allow_redirects=False,
                stream=True,
            ) as response:
                self._note_clock(response.headers.get("Date", ""))
                body = self._read(endpoint, response)
        except requests.exceptions.SSLError as error:
            raise SourceError(ErrorKind.UNREACHABLE, _tls_failure(endpoint, str(error))) from error
        except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError) as error:
            raise self._too_slow(endpoint) from error
        except requests.RequestException as error:
            message = f"Cannot connect to {endpoint} ({_reason(error)}); check the URL and that the scheduler is up."
            raise SourceError(ErrorKind.UNREACHABLE, message) from error
        except urllib3.exceptions.HTTPError as error:
            message = f"The reply from {endpoint} broke off; if that persists, check the scheduler and any proxy."
            raise SourceError(ErrorKind.UNREADABLE, message) from error
        except OSError as error:
            message = f"Cannot read the CA file {options.ca_file}; name another with --ca-file."
            raise SourceError(ErrorKind.UNREACHABLE, message) from error
        headers = {name: response.headers[name] for name in KEPT_HEADERS if name in response.headers}
        reply = Reply(response.status_code, response.headers.get("Content-Type", ""), body, headers)
        return credentials.scrubbed(reply, sent, self._session.cookies)

    def run(self, *command: str) -> Output:
        raise SourceError(ErrorKind.NOT_OBSERVED, "This cluster is read over HTTP, and runs no commands.")

    def read(self, name: str, start: int, most: int) -> Piece:
        raise SourceError(ErrorKind.NOT_OBSERVED, "This cluster is read over HTTP, and opens no files.")

    def now(self) -> datetime:
        return datetime.now(UTC)

    def wait(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def clock_ahead_s(self) -> float | None:
        return self._ahead_s

    def _note_clock(self, date: str) -> None:
        with suppress(ValueError, TypeError, OverflowError):
            self._ahead_s = (parsedate_to_datetime(date) - self.now()).total_seconds()

    def close(self) -> None:
        self._session.close()

    def _read(self, endpoint: str, response: requests.Response) -> str:
        body = bytearray()
        while chunk := response.raw.read1(CHUNK_BYTES, decode_content=True):
            body += chunk
            if len(body) > self._options.max_reply_mb * 2**20:
                raise SourceError(
                    ErrorKind.TOO_LARGE,
                    f"A reply from {endpoint} passed the cap of {self._options.max_reply_mb:g} MB; "
                    "if the cluster is that large, raise it with --max-reply-mb.",
                )
        return body.decode(errors="replace")

    def _too_slow(self, endpoint: str) -> SourceError:
        return SourceError(
            ErrorKind.TOO_SLOW,
            f"{endpoint} did not finish its reply within {self._options.timeout_s:g} s; "
            "check the scheduler's load, or allow more with --timeout.",
        )


def _tls_failure(endpoint: str, detail: str) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in detail:
        return f"The certificate of {endpoint} is not trusted for that name; give its CA with --ca-file."
    return f"TLS with {endpoint} failed; check whether the URL should start with http://, and the CA file."


def _reason(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    if isinstance(error, TimeoutError):
        return "timed out"
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else "no HTTP answer"
