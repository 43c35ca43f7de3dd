"""The data folder."""

import errno
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

OWNERSHIP = "run this as the account that owns the data folder and all in it, or set SCHEDULER_INSIGHT_HOME"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def data_folder() -> Path:
    folder = Path(os.environ.get("SCHEDULER_INSIGHT_HOME") or user_data_path("scheduler-insight")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SystemExit(f"Cannot use {folder} for data ({error.strerror}); set SCHEDULER_INSIGHT_HOME.") from error
    return folder.resolve()


def secret_key(folder: Path) -> str:
    file = folder / "secret-key"
    try:
        if not file.exists():
            # Linked into place, so that two processes starting together end up with the same whole key.
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                file.hardlink_to(draft.name)
        return file.read_text().strip()
    except OSError as error:
        raise SystemExit(cannot_use(file, error)) from error


def cannot_use(file: object, error: OSError) -> str:
    return f"Cannot use {file} ({error.strerror}); {'make room on its disk' if error.errno in NO_ROOM else OWNERSHIP}."
