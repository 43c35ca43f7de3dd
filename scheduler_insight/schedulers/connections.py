"""How a scheduler is reached, and the options of `cluster add` that say so. Only the command line can set them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from scheduler_insight.domain import regex
from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.sources import knox
from scheduler_insight.sources.base import LiveSource
from scheduler_insight.sources.http import HttpOptions, HttpSource

LOGIN = regex.compile(r"(ssh://)?([\pL\pN_][\pL\pN_.-]*@)?\w[\w.:-]*")
# A cluster's options, by `Option.key`.
Options = dict[str, Any]


class Option(NamedTuple):
    flag: str
    metavar: str
    help: str
    # For a number: the least and the most.
    between: tuple[int, int] | None = None
    stored_as: str = ""

    @property
    def key(self) -> str:
        return self.stored_as or self.flag.removeprefix("--").replace("-", "_")


class Connection(ABC):
    takes_urls = False
    # What --job-logs is unless it is given. Files that jobs choose are opened only where the operator has said so.
    job_logs = "off"
    options: tuple[Option, ...] = (
        Option("--timeout", "SECONDS", "for one reply (30)", (1, 600), "timeout_s"),
        Option("--max-reply-mb", "MB", "for one reply (256)", (1, 4096)),
        Option("--job-logs", "on|off", "read the end of failed jobs' logs; default: on with --url, and off otherwise"),
    )

    @abstractmethod
    def open(self, urls: Sequence[str], options: Mapping[str, Any]) -> LiveSource: ...

    def checked(self, stored: Options, changed: Options, *, new: bool) -> Options:
        """What is to be stored. An empty value clears an option. Raises `BadSetting`."""
        if wrong := next((one for one in self.options if not _is_choice(one, (stored | changed).get(one.key))), None):
            raise BadSetting(f"{wrong.flag} takes {wrong.metavar.replace('|', ' or ')}.")
        return {name: value for name, value in (stored | changed).items() if value}

    def reads_logs(self, options: Mapping[str, Any]) -> bool:
        return bool(options.get("job_logs", self.job_logs) == "on")

    def base_url(self, typed: str) -> str:
        """Raises `BadSetting`."""
        return typed


def _is_choice(option: Option, value: Any) -> bool:
    return not value or "|" not in option.metavar or value in option.metavar.split("|")


class HttpConnection(Connection):
    takes_urls = True
    job_logs = "on"
    options: tuple[Option, ...] = (
        *Connection.options,
        Option("--user-name", "USER", "sent as user.name, for simple authentication"),
        Option("--basic-user", "USER", "for Basic authentication"),
        Option("--password-file", "FILE", "holds the password; read at each poll"),
        Option("--password-env", "NAME", "the variable that holds the password"),
        Option("--keytab", "FILE", "for Kerberos (SPNEGO); read at each poll"),
        Option("--principal", "NAME", "default: the first in the keytab"),
        Option("--ca-file", "FILE", "PEM certificates of a private CA"),
    )
    # Addresses copied from a browser or from the REST documentation end in one of these.
    pages: tuple[str, ...] = ()

    def open(self, urls: Sequence[str], options: Mapping[str, Any]) -> LiveSource:
        return HttpSource(urls, msgspec.convert(options, HttpOptions))

    def checked(self, stored: Options, changed: Options, *, new: bool) -> Options:
        if changed.get("password_file") and changed.get("password_env"):
            raise BadSetting("Use either --password-file or --password-env.")
        for name in filter(changed.get, ("password_file", "keytab", "ca_file")):
            if not (file := Path(changed[name]).expanduser()).is_file():
                raise BadSetting(f"There is no file {file}; check --{name.replace('_', '-')}.")
            changed = changed | {name: str(file.absolute())}
        if changed.keys() & {"password_file", "password_env"} or changed.get("basic_user") == "":
            changed = {"password_file": "", "password_env": ""} | changed
        if changed.get("keytab") == "":
            changed = {"principal": ""} | changed
        options = msgspec.convert(merged := super().checked(stored, changed, new=new), HttpOptions)
        if bool(options.basic_user) != bool(options.password_file or options.password_env):
            raise BadSetting("Basic authentication needs --basic-user, and one of --password-file and --password-env.")
        if options.principal and not options.keytab:
            raise BadSetting("--principal needs --keytab.")
        if options.keytab and options.basic_user:
            raise BadSetting("Use either --keytab or --basic-user; an empty value clears the other.")
        return merged

    def base_url(self, typed: str) -> str:
        if "@" in typed:
            raise BadSetting("Leave credentials out of --url; use --basic-user with --password-file or --password-env.")
        try:
            parts = urlsplit(typed.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc
        except ValueError:
            valid = False
        if not valid:
            raise BadSetting(f"{typed!r} is not a web address; give one such as http://rm.example.com:8088.")
        if parts.query:
            raise BadSetting("Leave the query out of --url; for user.name there is --user-name.")
        if service := knox.SERVICE.match(parts.path):
            return f"{parts.scheme}://{parts.netloc}{service[1]}"
        path = f"{parts.path}/"
        for page in self.pages:
            path = path.partition(page)[0] + "/" * (page in path)
        return f"{parts.scheme}://{parts.netloc}{path.rstrip('/')}"


class CommandConnection(Connection):
    """Options whose metavar is DIR or FILE are paths, on the host where the commands run."""

    options: tuple[Option, ...] = (
        *Connection.options,
        Option("--bin", "DIR", "holds the scheduler's commands; default: found on the PATH"),
        Option("--ssh", "HOST", "run the commands there, as HOST or USER@HOST; paths are then on that host"),
    )
    # By option: a variable of the shell that adds the cluster. A service seldom has it, so its value is kept.
    inherited: Mapping[str, str] = {}

    def checked(self, stored: Options, changed: Options, *, new: bool) -> Options:
        options = stored | {name: value.strip() if isinstance(value, str) else value for name, value in changed.items()}
        if (host := options.get("ssh")) and not LOGIN.fullmatch(host):
            raise BadSetting(f"{host!r} is not a host; give --ssh HOST or USER@HOST, and the rest in ~/.ssh/config.")
        if new and not host:
            options = {name: os.environ.get(variable) for name, variable in self.inherited.items()} | options
        for option in (one for one in self.options if one.metavar in ("DIR", "FILE") and options.get(one.key)):
            if host and not options[option.key].startswith("/"):
                raise BadSetting(f"With --ssh, {option.flag} must be a whole path on {host}, starting with /.")
            if not host:
                options[option.key] = str(path := Path(options[option.key]).expanduser().absolute())
                is_folder = option.metavar == "DIR"
                if option.key in changed and not (path.parent.is_dir() and path.is_dir() == is_folder):
                    raise BadSetting(f"There is no {'folder' if is_folder else 'file'} {path}; check {option.flag}.")
        return super().checked(options, {}, new=new)
