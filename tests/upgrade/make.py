"""Makes the files with which the tests check an upgrade from one release. That release's code writes them:

git worktree add /tmp/release COMMIT
PYTHONPATH=/tmp/release python tests/upgrade/make.py tests/upgrade/COMMIT
"""

import lzma
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

from django.apps import apps

HERE = Path(__file__).resolve().parent
RECORDINGS = HERE.parent / "recordings"
CLUSTERS = {
    "yarn": RECORDINGS / "yarn/3.4.3/bad-node/frames.jsonl.xz",
    "preempting": RECORDINGS / "yarn/3.4.3/preempted-tasks/frames.jsonl.xz",
    "waiting": RECORDINGS / "yarn/3.4.3/command-line/frames.jsonl.xz",
    "leaky": HERE / "command-line-kept.jsonl.xz",
    "hpc": RECORDINGS / "gridengine/8.1.9/bad-host/frames.jsonl.xz",
    "licensed": RECORDINGS / "gridengine/8.1.9/licence-used-up/frames.jsonl.xz",
    "mesos": RECORDINGS / "mesos/1.11.0/task-endings/frames.jsonl.xz",
}
LOGIN = {"username": "ada", "password": "a made-up password"}
RULES = """\
format: 1
rules:
  - key: site.licence
    scheduler: gridengine
    family: exit
    cause: launch-failure
    exit_codes: [1, 42]
    retry_helps: true
    meaning: The licence server refused it.
    runbook: https://wiki.example.com/licences
  - key: yarn.exit.physical-memory
    advice: 'Zwölf GB is "the most" here.'
  - key: yarn.exit.sigkill
    cluster: yarn
    enabled: false
"""
OF_THE_SITE = ["me/", "problems/", "alerts/", "alerts/deliveries/", "alerts/silences/", "alerts/destinations/"]
OF_THE_SITE += ["rules/changes/", "rules/site.licence/"]
OF_A_CLUSTER = ["", "polls/", "settings/", "shares/", "preemptions/", "discrepancies/", "changes/", "failures/"]
OF_A_CLUSTER += ["thresholds/", "shares/?by=user", "shares/history/?limit=1000", "shares/history/?by=user&limit=1000"]
DETAILS = {
    "applications": ["", "history/", "usage/", "allocation-attempts/"],
    "queues": ["", "history/", "usage/", "allocation-attempts/"],
    "nodes": ["", "history/", "usage/", "allocation-attempts/"],
    "problems": ["", "history/"],
}
DETAILS_OF_THE_FIRST = 8
REWOUND = ["applications/", "queues/", "nodes/", "shares/", "problems/"]


def command(*arguments, stdin="", **env):
    start = [sys.executable, "-P", "-c", "from scheduler_insight.cli.main import main; main()"]
    done = subprocess.run(
        [*start, *map(str, arguments)], input=stdin, env=os.environ | env, stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout


def fill_by_commands(home):
    for name, recording in CLUSTERS.items():
        command("replay", recording, "--name", name)
    with (home / "accounting").open("w") as file:
        subprocess.run([sys.executable, HERE.parent / "lab/gridengine/make_accounting.py", "150"], stdout=file)
    command("import-accounting", "hpc", home / "accounting")
    command("user", "add", "ada", "--role", "admin", "--password-stdin", stdin=LOGIN["password"])
    command("user", "add", "uma", "--role", "user", "--map", "hpc=alice")
    command("user", "add", "otto", "--role", "operator", "--sign-on", "oidc")
    (home / "rules.yaml").write_text(RULES)
    command("rules", "import", home / "rules.yaml")
    command("rules", "reclassify")
    command("token", "create", "otto", "--name", "expires", "--days", "3650")
    return {user: command("token", "create", user).strip() for user in ("ada", "uma")}


def fill_by_the_api(client):
    from django.utils import timezone

    from scheduler_insight.alerts.episodes import announce, review
    from scheduler_insight.alerts.models import Silence

    Cluster = apps.get_model("history.Cluster")

    def send(route, method="post", **data):
        reply = getattr(client, method)(f"/api/v1/{route}", data, content_type="application/json")
        assert reply.status_code < 300, reply.content

    send("alerts/destinations/", name="on call", url="json://hooks.invalid/hook", cluster="hpc")
    send("alerts/destinations/", name="everything", url="json://hooks.invalid/all", topics=["problem"])
    send("alerts/silences/", cluster="yarn", match="node", reason="Its disk is being changed.", until="2h")
    # So that it is still in force whenever the tests run.
    Silence.objects.update(until=timezone.now() + timedelta(days=36500))
    send("clusters/hpc/thresholds/", "patch", wait_s=45, alert_failures=2)
    for cluster in Cluster.objects.all():
        review(cluster, timezone.now())
    announce(timezone.now())
    for name in ("yarn", "hpc"):
        problem = client.get(f"/api/v1/clusters/{name}/problems/").json()["results"][0]
        send(f"clusters/{name}/problems/{problem['id']}/acknowledgement/", note="Ticket 4711: 名 is on it.")


def routes(client):
    from contents import answer

    yield from OF_THE_SITE
    yield "clusters/hpc/usage/"
    for name in CLUSTERS:
        yield from (f"clusters/{name}/{route}" for route in OF_A_CLUSTER)
        for line in answer(client, f"clusters/{name}/shares/?by=user")["results"][:2]:
            for route in ("applications/?measure=used&", "applications/?measure=denied&", "denials/?"):
                yield f"clusters/{name}/shares/{route}by=user&tenant={quote(line['tenant'])}"
        for poll in answer(client, f"clusters/{name}/polls/")["results"][1::2]:
            yield from (f"clusters/{name}/{route}?at={poll['at']}&limit=30" for route in REWOUND)
        for kind, below in DETAILS.items():
            yield (listing := f"clusters/{name}/{kind}/?limit=1000")
            for one in answer(client, listing)["results"][:DETAILS_OF_THE_FIRST]:
                yield from (f"clusters/{name}/{kind}/{quote(str(one['id']))}/{route}" for route in below)


def move_to_postgresql(folder):
    """Its answers are kept too, as it orders the keys of JSON, and rows of the same moment, in its own way."""
    sys.path.append(str(HERE.parent))
    from support.services import Postgres, postgres_program

    with Postgres() as server:
        command("restore", folder / "backup.gz", DATABASE_URL=(url := server.new_database()))
        dump = subprocess.run([postgres_program("pg_dump"), "--no-owner", url], stdout=subprocess.PIPE, check=True)
        read = f"contents.read_again({str(folder / 'sqlite.json.xz')!r}, {str(folder / 'postgresql.json.xz')!r})"
        script = f"import sys; sys.path.append({str(HERE)!r}); import contents; {read}"
        command("shell", "--command", script, DATABASE_URL=url)
    (folder / "postgresql.sql.xz").write_bytes(lzma.compress(dump.stdout))


def make(folder, home):
    os.environ.update(SCHEDULER_INSIGHT_HOME=str(home), DJANGO_SETTINGS_MODULE="scheduler_insight.settings")
    tokens = fill_by_commands(home)

    import django

    django.setup()
    import contents

    Cluster = apps.get_model("history.Cluster")
    admin, user = (contents.client_with(token) for token in tokens.values())
    for kind in contents.POLLED:
        Cluster.objects.create(name=f"live-{kind}", kind=kind, paused=True)
    contents.poll_the_live_clusters(slice(-1))
    fill_by_the_api(admin)
    answers = {
        "ada": {route: contents.answer(admin, route) for route in routes(admin)},
        "uma": {route: contents.answer(user, route) for route in ("me/", "clusters/hpc/applications/")},
    }
    contents.save(
        folder / "sqlite.json.xz", {"tokens": tokens, "login": LOGIN, "rows": contents.rows(), "answers": answers}
    )
    (folder / "rules.yaml").write_text(command("rules", "export"))
    (folder / "whole-catalogue.yaml.xz").write_bytes(lzma.compress(command("rules", "export", "--whole").encode()))
    (folder / "backup.gz").unlink(missing_ok=True)
    command("backup", folder / "backup.gz")
    with closing(sqlite3.connect(home / "insight.sqlite3")) as live, closing(sqlite3.connect(home / "copy")) as copy:
        live.backup(copy)
    (folder / "insight.sqlite3.xz").write_bytes(lzma.compress((home / "copy").read_bytes()))
    move_to_postgresql(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
