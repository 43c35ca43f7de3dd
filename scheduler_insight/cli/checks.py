"""What `doctor` checks of the installation itself."""

import shutil
import time
from collections.abc import Iterator

from django.conf import settings
from django.core import checks
from django.db import Error, connection

from scheduler_insight import environment
from scheduler_insight.accounts import oidc
from scheduler_insight.accounts.models import Profile, SignOn
from scheduler_insight.accounts.subjects import subject_of
from scheduler_insight.accounts.users import FIRST_USER_HINT, somebody_can_sign_in
from scheduler_insight.domain.wording import listing
from scheduler_insight.storage.outages import is_unwritable, reason_of
from scheduler_insight.worker import health, storage
from scheduler_insight.worker.clock import shared_now
from scheduler_insight.worker.connection_check import Finding, Grade, clock_finding

from .database import migrate
from .mounts import network_mount_refusal

MIN_FREE_MB = 1024
# By a part of PostgreSQL's message, as a failure to connect has no code.
POSTGRES_MENDS = {
    "password": "check the user and password in DATABASE_URL",
    "pg_hba.conf": "let this host in, in the server's pg_hba.conf",
    "does not exist": "check the names in DATABASE_URL, or make the database with: createdb --owner USER NAME",
    "permission denied": "make the user in DATABASE_URL the owner of the database and its tables",
    "read-only": "point DATABASE_URL at the primary, and not at a standby",
    "too many": "raise the server's max_connections",
}
POSTGRES_UNREACHED = "check that PostgreSQL is up, and the host and port in DATABASE_URL"


def database() -> Finding:
    if refusal := network_mount_refusal():
        return Finding(Grade.FAIL, "database", refusal)
    try:
        migrate()
        storage.write_a_row()
    except (Error, OSError) as error:
        reason = reason_of(error)
        return Finding(Grade.FAIL, "database", f"Cannot use it ({reason}); {_database_mend(error)}.")
    release = ".".join(map(str, connection.get_database_version()))
    where = connection.settings_dict["NAME"]
    return Finding(Grade.OK, "database", f"{connection.display_name} {release}, {where}: writable and up to date.")


def _database_mend(error: Exception) -> str:
    if connection.vendor == "sqlite":
        return f"check that this account may write to {settings.HOME}, and that the disk has room"
    otherwise = "check that the disk of its server has room" if is_unwritable(error) else POSTGRES_UNREACHED
    return next((mend for part, mend in POSTGRES_MENDS.items() if part in reason_of(error)), otherwise)


def installation() -> Iterator[Finding]:
    if (free_mb := shutil.disk_usage(settings.HOME).free >> 20) < MIN_FREE_MB:
        yield Finding(Grade.WARN, "disk", f"{settings.HOME} has {free_mb} MB left; make room, or run prune.")
    if names := storage.clusters_not_stored():
        unstored = f"The database could not store the last poll of {', '.join(names)}"
        yield Finding(
            Grade.FAIL, "disk", f"{unstored}; make room on its disk, and check quotas and limits on file size."
        )
    if connection.vendor == "postgresql":
        yield clock_finding("clock", "The database", shared_now().timestamp() - time.time(), Grade.FAIL)
    for check in health.checks():
        yield Finding(Grade.OK if check.ok else Grade.FAIL, check.name, check.text)
    for given, meant in environment.misspelt().items():
        yield Finding(Grade.WARN, "environment", f"Nothing reads {given}; rename it if you meant {meant}.")
    yield from _address()
    yield from _sign_on()


def _address() -> Iterator[Finding]:
    if settings.PUBLIC.scheme != "https":
        advice = "for use over a network, put a TLS proxy before it and set SCHEDULER_INSIGHT_URL to its https address"
        yield Finding(Grade.WARN, "address", f"It speaks plain HTTP; {advice}.")
        return
    yield Finding(Grade.OK, "address", f"{settings.PUBLIC_URL}/, through {', '.join(map(str, settings.PROXIES))}.")
    for message in checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True):
        if not message.is_silenced():
            yield Finding(Grade.WARN, "address", message.msg)


def _sign_on() -> Iterator[Finding]:
    if not somebody_can_sign_in():
        yield Finding(Grade.WARN, "sign-on", f"Nobody can sign in; make the first user with: {FIRST_USER_HINT}")
    if settings.OIDC_ISSUER:
        try:
            oidc.discover()
            yield Finding(Grade.OK, "sign-on", f"The provider at {settings.OIDC_ISSUER} answers.")
        except oidc.FAILURES as error:
            mend = "check SCHEDULER_INSIGHT_OIDC_ISSUER, and for a private CA SCHEDULER_INSIGHT_OIDC_CA_FILE"
            yield Finding(Grade.FAIL, "sign-on", f"Cannot use the provider ({error!s:.300}); {mend}.")
        if not settings.OIDC_NAME_CLAIM:
            mend = "set SCHEDULER_INSIGHT_OIDC_NAME_CLAIM to a claim that people cannot edit"
            yield Finding(Grade.WARN, "sign-on", f"Newcomers from the provider are refused; {mend}.")
        outside = Profile.objects.filter(sign_on=SignOn.OIDC, user__is_active=True).select_related("user")
        if untied := [profile.user.username for profile in outside if not subject_of(profile)]:
            mend = "tie each with: user edit NAME --subject SUB"
            yield Finding(Grade.WARN, "sign-on", f"Nobody can sign in as {listing(untied)}; {mend}.")
