"""The options that say what is executed and opened for a Grid Engine cell. Only the command line can set them."""

import os
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from scheduler_insight.domain import regex

PATHS = ("bin", "root", "accounting", "messages")
INHERITED = {"root": "SGE_ROOT", "cell": "SGE_CELL", "qmaster_port": "SGE_QMASTER_PORT"}
LOGIN = regex.compile(r"(ssh://)?([\pL\pN_][\pL\pN_.-]*@)?\w[\w.:-]*")


def cell_options(stored: dict[str, Any], changed: dict[str, Any], *, new: bool) -> dict[str, Any]:
    """A service seldom has the shell's settings, so those of the cell are kept."""
    options = stored | {name: value.strip() if isinstance(value, str) else value for name, value in changed.items()}
    if host := options.get("ssh"):
        if not LOGIN.fullmatch(host):
            raise CommandError(f"{host!r} is not a host; give --ssh HOST or USER@HOST, and the rest in ~/.ssh/config.")
    elif new:
        options = {name: os.environ.get(variable) for name, variable in INHERITED.items()} | options
    for name in (name for name in PATHS if options.get(name)):
        if host and not options[name].startswith("/"):
            raise CommandError(f"With --ssh, --{name} must be a whole path on {host}, starting with /.")
        if not host:
            options[name] = str(path := Path(options[name]).expanduser().absolute())
            if name in changed and not (
                path.is_dir() if name in ("bin", "root") else path.parent.is_dir() and not path.is_dir()
            ):
                raise CommandError(
                    f"There is no {'folder' if name in ('bin', 'root') else 'file'} {path}; check --{name}."
                )
    if not (options.get("qmaster_port") or "0").isdecimal():
        raise CommandError("--qmaster-port takes a number, such as 6444.")
    return {name: value for name, value in options.items() if value}
