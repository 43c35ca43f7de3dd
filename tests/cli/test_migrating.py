import subprocess
import sys
from pathlib import Path


def test_every_migration_that_is_cut_off_is_finished_by_the_next_start(installation):
    script = Path(__file__).with_name("interrupted_migrations.py")
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "scheduler_insight.settings"}
    done = subprocess.run([sys.executable, "-P", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 5
    installation.run("migrate", "--check")
