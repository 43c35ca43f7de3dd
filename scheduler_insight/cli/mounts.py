"""SQLite's write-ahead log keeps its index in shared memory, which two hosts do not share: both would write over it."""

from pathlib import Path

import psutil
from django.conf import settings
from django.db import connection

from scheduler_insight import environment

NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "davfs", "sshfs", "rclone", "s3fs", "gcsfuse"),
    *("lustre", "gpfs", "beegfs", "fhgfs", "panfs", "wekafs", "pvfs2", "dvs", "daos", "quobyte", "juicefs", "mfs"),
    *("ceph", "ceph-fuse", "glusterfs", "gfs2", "ocfs2"),
}


def network_mount_refusal() -> str:
    """Why SQLite's file must not be opened, and how to move it. Empty if it may be."""
    if connection.vendor != "sqlite" or settings.DEMO:
        return ""
    file = Path(connection.settings_dict["NAME"]).resolve()
    if (kind := _file_system_of(file)) not in NETWORK_FILE_SYSTEMS:
        return ""
    variable = "DATABASE_URL" if environment.database() else "SCHEDULER_INSIGHT_HOME"
    lead = f"{file} is on a network file system ({kind}), where SQLite can corrupt it"
    if not file.exists():
        return f"{lead}; point {variable} at a local disk, or use PostgreSQL."
    return (
        f"{lead}. Stop Scheduler Insight on every host, move all of {file.parent} to a local disk, "
        f"and point {variable} there. Nothing has been changed."
    )


def _file_system_of(file: Path) -> str:
    """Of mounts on the same folder, such as an automounter's and the real one, the last counts."""
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((kinds[place] for place in (file, *file.parents) if place in kinds), "").removeprefix("fuse.")
