"""Applications, accounting records and allocation attempts, in their new forms."""

import hashlib
import uuid
import zlib
from datetime import UTC, datetime
from typing import Any

from django.core.management.color import no_style
from django.db import transaction

from ._writing import NODE, PROJECT, QUEUE, SIZE, USER, Row, Writer, encode, grouped, packed, seconds

JOBS_AT_ONCE, ROWS_AT_ONCE = 1024, 10_240
LIVE = ("waiting", "running")
# By the field of an application in a detail, where the column has another name.
RENAMED = {"id": "scheduler_id", "submitted": "submitted_at", "started": "started_at", "ended": "ended_at"}
SAME = (
    *("state", "incarnation", "name", "user", "queue", "kind", "scheduler_state", "final_state", "priority"),
    *("tracking_url", "logs_url", "diagnostics", "resource_seconds", "preempted_containers", "redacted", "project"),
    *("array", "tasks"),
)
SPAN = ("state", "cause", "blocker", "basis", "fault", "rule", "catalogue_version", "summary", "facts")
READING = ("at", "catalogue_version", "cause", "rule", "summary")
EXIT = ("exit__cause", "exit__rule", "exit__summary")
RUN = ("application_id", "number", "scheduler_id", "node", "state", "started_at", "ended_at", "logs_url")
RECORD_END = (
    *("failed", "exit_code", "shape__slots", "wallclock_s", "cpu_s", "peak_memory_mb", "part", "shape__request"),
    "deleted_by",
)
RECORD_NAMES = ("name", "user__text", "shape__project", "queue__text", "node__text")
RECORD_LINE = (
    *("dated", "key", "failed", "exit_code", "shape__slots", "cpu_s", "peak_memory_mb"),
    *("shape__request", "deleted_by"),
)
RECORD = ("id", "key", "scheduler_id", "at", "submitted", "started", "dated", *RECORD_NAMES, *RECORD_END)


@transaction.atomic
def small_tables(writer: Writer) -> None:
    """Classifications keep their keys. The old ones go when the records that refer to them have gone."""
    if not writer.ours("jobs.Classification").exists():
        writer.add("jobs.Classification", writer.ours("history.Ruling").order_by("pk").values())
    writer.add("jobs.DailyUse", (row | {"id": None} for row in writer.ours("history.DailyUse").values().iterator()))
    writer.ours("history.DailyUse").delete()


def attempts(writer: Writer) -> None:
    reasons = {(one.level, one.outcome, one.reason): one for one in writer.ours("jobs.AttemptReason")}
    for batch in writer.batches("allocation attempts", writer.ours("history.AllocationAttempt"), ROWS_AT_ONCE):
        rows = []
        for row in batch:
            if (why := (row["level"], row["outcome"], row["reason"])) not in reasons:
                reasons[why] = writer.rows("jobs.AttemptReason").create(
                    cluster_id=writer.cluster.pk,
                    digest=hashlib.sha256(encode(why)).hexdigest()[:16],
                    sample=row["text"],
                    **{name: row[name] for name in ("level", "outcome", "reason")},
                )
            packer = zlib.compressobj(wbits=-15, zdict=reasons[why].sample.encode())
            text = b"" if row["text"] == reasons[why].sample else packer.compress(row["text"].encode()) + packer.flush()
            times = {"first": seconds(row["first_at"]), "last": seconds(row["last_at"])}
            kept = {name: row[name] for name in ("queue_id", "node_id", "count")}
            rows.append({"job_id": row["application_id"], "reason": reasons[why], "text": text, **times, **kept})
        writer.add("jobs.AllocationAttempt", rows)


def ended_jobs(writer: Writer) -> None:
    rows = writer.ours("history.Application").exclude(state__in=LIVE)
    for batch in writer.batches("ended jobs", rows, JOBS_AT_ONCE):
        details = _take_details(writer, batch)
        watched = [[at for span in detail["spans"] if span[-1] for at in span[-2:]] for detail in details]
        places = zip(batch, details, writer.detail_blocks(details, watched), strict=True)
        writer.add("jobs.Job", (_job(writer, *job) | {"block_id": at[0], "line": at[1]} for *job, at in places))


@transaction.atomic
def live_jobs(writer: Writer) -> None:
    """In one transaction, since their list is one row."""
    jobs, verdicts = [], list[Row]()
    blockers = {row["id"]: row for row in writer.ours("history.Blocker").values()}
    for batch in writer.batches("live jobs", writer.ours("history.Application"), JOBS_AT_ONCE):
        pairs = list(zip(batch, _take_details(writer, batch), strict=True))
        writer.add("jobs.Job", (_job(writer, row, detail) for row, detail in pairs))
        stored = ({"id": row["id"], "detail": packed([encode(detail)])} for row, detail in pairs)
        writer.add("jobs.LiveJob", (one | {"cluster_id": writer.cluster.pk} for one in stored))
        for row, detail in pairs:
            node = next((run["node"] for run in reversed(detail["app"]["runs"]) if run["state"] == "running"), "")
            names = ("id", "scheduler_id", "incarnation", "name", "user", "queue", "project", "array", "state", "cause")
            times = seconds(row["since"]), seconds(row["submitted_at"])
            sizes = row["tasks"], row["task_count"], row["memory_mb"], node, row["resource_seconds"]
            jobs.append([*(row[name] for name in names), *times, *sizes, len(verdicts)])
            verdicts.append(row["verdict"] | ({"blocker": blockers[key]["key"]} if (key := row["blocker_id"]) else {}))
    if writer.cluster.latest_id and not writer.ours("jobs.LiveList").exists():
        holders = {row["key"]: [row["holder_count"], row["holders"]] for row in blockers.values()}
        listing = packed([encode({"jobs": jobs, "verdicts": verdicts, "holders": holders})])
        writer.add("jobs.LiveList", [{"cluster_id": writer.cluster.pk, "token": uuid.uuid4().hex, "listing": listing}])


def _job(writer: Writer, row: Row, detail: Row) -> Row:
    runs = detail["app"]["runs"]
    return {
        **{name: row[name] for name in ("id", "cluster_id", "state", "cause", "scheduler_id", "incarnation")},
        **{name: row[name] for name in ("array", "name")},
        **_named(writer, row["user"], row["queue"], row["project"], runs[-1]["node"] if runs else ""),
        "since": seconds(row["since"]),
        "submitted": seconds(row["submitted_at"]),
    }


def _named(writer: Writer, user: str, queue: str, project: str, node: str) -> Row:
    texts = {"user": (USER, user), "queue": (QUEUE, queue), "project": (PROJECT, project), "node": (NODE, node)}
    return {f"{column}_id": writer.name(*text) for column, text in texts.items()}


def _take_details(writer: Writer, batch: list[Row]) -> list[Row]:
    """Deletes the rows that they are made of, but for the applications' own."""
    theirs = {"application__id__any_of": [row["id"] for row in batch]}
    labels = ("history.VerdictSpan", "history.Usage", "catalogue.Reading", "history.Run")
    tables = [writer.rows(label).filter(**theirs) for label in labels]
    spans, usage, readings = (grouped(rows.order_by("pk").values(), "application_id") for rows in tables[:3])
    exits = (*EXIT, "exit__diagnostics", "exit__statement")
    runs = grouped(tables[3].order_by("number").values(*RUN, *exits), "application_id")
    ids = {row["scheduler_id"] for row in batch}
    under_these_ids = writer.rows("history.Receipt").filter(scheduler_id__any_of=ids)
    records = {
        (row["scheduler_id"], row["key"]): row
        for row in under_these_ids.values(*RECORD, "cluster", "ruling")
        if row["cluster"] == writer.cluster.pk and not row["ruling"]
    }
    details, taken, earlier = [], [], []
    for row in batch:
        key, ending = row["id"], row["ending"] or {}
        own = [one for run in runs[key] if (one := records.pop((row["scheduler_id"], run["scheduler_id"]), None))]
        taken += [one["id"] for one in own]
        app = {name: row[name] for name in SAME} | {name: row[column] for name, column in RENAMED.items()}
        app |= {name: ending[name] for name in ("statement", "refusal", "vanished") if name in ending}
        details.append(
            {
                "app": app | {"runs": [_run(run, row) for run in runs[key]]},
                "key": key,
                **{name: row[name] for name in ("held", "asking", "task_count")},
                "changed": seconds(row["changed_at"]),
                "verdict": None if row["state"] in LIVE else row["verdict"],
                "exits": [[run[column] for column in EXIT] if run["exit__cause"] else None for run in runs[key]],
                "spans": [
                    [*(span[name] for name in SPAN), seconds(span["started_at"]), seconds(span["ended_at"])]
                    for span in spans[key]
                ],
                "usage": [[seconds(one["at"]), one["amounts"]] for one in usage[key]],
                "readings": [[one[name] for name in READING] for one in readings[key]],
                "records": list(map(_record, own)),
            }
        )
        earlier += [
            {
                "job_id": key,
                "node_id": writer.name(NODE, run["node"]),
                "ended": seconds(run["ended_at"] or row["changed_at"]),
                "succeeded": run["state"] == "succeeded",
            }
            for run in (runs[key] if row["state"] in LIVE else runs[key][:-1])
            if run["node"] and run["state"] != "running"
        ]
    writer.add("jobs.EarlierRun", earlier)
    for rows in (*tables, writer.rows("history.Receipt").filter(pk__any_of=taken)):
        rows.only("pk").delete()
    return details


def _run(run: Row, app: Row) -> Row:
    """An exit state left out the texts that its application had too."""
    has_ended, with_it = bool(run["exit__cause"]), run["state"] == app["state"] == "succeeded"
    shared = (app["ending"] or {}).get("statement") if with_it else None
    return {
        **{name: run[name] for name in ("number", "node", "state", "logs_url")},
        **{"id": run["scheduler_id"], "started": run["started_at"], "ended": run["ended_at"]},
        "diagnostics": (run["exit__diagnostics"] or app["diagnostics"]) if has_ended else "",
        "statement": run["exit__statement"] or shared,
    }


def _record(row: Row) -> list[Any]:
    at, submitted, started = (
        None if row[name] is None else datetime.fromtimestamp(row[name], UTC) for name in ("at", "submitted", "started")
    )
    return [
        *(row["key"], row["scheduler_id"], at, *(row[name] for name in RECORD_NAMES)),
        *(submitted, started, at if row["dated"] else None, *(row[name] for name in RECORD_END)),
    ]


def imported_jobs(writer: Writer) -> None:
    _keep_keys_free(writer)
    more = ("ruling_id", "ruling__state", "ruling__cause", "shape__size", "scale", "array")
    rows = writer.ours("history.Receipt").filter(ruling__isnull=False)
    for batch in writer.batches("imported jobs", rows, ROWS_AT_ONCE, *RECORD, *more):
        places = writer.detail_blocks([[row[name] for name in RECORD_LINE] for row in batch], ())
        writer.add("jobs.Job", (_imported_job(writer, row, *place) for row, place in zip(batch, places, strict=True)))


def _imported_job(writer: Writer, row: Row, block: int, line: int) -> Row:
    return {
        **{name: row[name] for name in ("submitted", "started", "wallclock_s", "scheduler_id", "array")},
        **_named(writer, row["user__text"], row["queue__text"], row["shape__project"], row["node__text"]),
        "cluster_id": writer.cluster.pk,
        "since": row["at"],
        "size_id": writer.name(SIZE, encode(row["shape__size"]).decode()),
        "classification_id": row["ruling_id"],
        "block_id": block,
        "line": line,
        "scale": row["scale"] or None,
        "state": row["ruling__state"],
        "cause": row["ruling__cause"],
        "name": row["name"],
    }


def _keep_keys_free(writer: Writer) -> None:
    """Rows that were given their keys do not move PostgreSQL's sequences."""
    models = [writer.apps.get_model(f"jobs.{name}") for name in ("Job", "Classification")]
    with writer.database.cursor() as cursor:
        for statement in writer.database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def loose_records(writer: Writer) -> None:
    for batch in writer.batches("accounting records", writer.ours("history.Receipt"), ROWS_AT_ONCE, *RECORD):
        rows = (
            {name: row[name] for name in ("at", "scheduler_id", "key")}
            | {"cluster_id": writer.cluster.pk, "record": None if row["part"] else encode(_record(row)).decode()}
            for row in batch
        )
        writer.add("jobs.LooseRecord", rows)
