"""The data folder."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

OWNERSHIP = "run this as the account that owns the data folder and all in it, or set SCHEDULER_INSIGHT_HOME"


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
                file.hardlink_to(draft.name)
        return file.read_text().strip()
    except OSError as error:
        raise SystemExit(f"Cannot use {file} ({error.strerror}); {OWNERSHIP}.") from error
