import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.processes import Installation
from tests.support.services import new_database


def test_every_migration_that_is_cut_off_is_finished_by_the_next_start(installation):
    script = Path(__file__).with_name("interrupted_migrations.py")
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "scheduler_insight.settings"}
    done = subprocess.run([sys.executable, "-P", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 5
    installation.run("migrate", "--check")


def test_a_new_database_gets_the_tables_and_rows_that_the_migrations_would_give_it(tmp_path):
    def schema(name, *arguments):
        server = os.environ.get("TEST_POSTGRES_URL")
        env = Installation(tmp_path / name, DATABASE_URL=new_database(server) if server else "").env
        env["DJANGO_SETTINGS_MODULE"] = "scheduler_insight.settings"
        script = Path(__file__).with_name("describe_schema.py")
        return json.loads(subprocess.check_output([sys.executable, "-P", script, *arguments], env=env))

    made_at_once, migrated = schema("new"), schema("migrated", "step by step")
    # Django's migrations give these unused tables a wider id than its models do.
    for table in ("auth_group_permissions", "auth_user_groups", "auth_user_user_permissions"):
        del made_at_once[table]["columns"], migrated[table]["columns"]
    assert made_at_once["django_migrations"]["rows"] > 40
    assert made_at_once == migrated
