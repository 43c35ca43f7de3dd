"""A real Redis, worker and beat read history again after an import."""

import json

from tests.support.processes import until
from tests.support.recordings import collect, frames, numbered, path_of

RULES = "format: 1\nrules:\n- {key: yarn.exit.physical-memory, cause: killed}\n"


def test_celery_reclassifies(installation, redis_url, tmp_path):
    installation.env["REDIS_URL"] = redis_url
    installation.run("replay", path_of("command-line"), "--name", "lab")
    id_ = numbered(collect(frames("command-line")[0]), 3).id
    (file := tmp_path / "rules.yaml").write_text(RULES)
    installation.run("rules", "import", file)

    def readings():
        return json.loads(installation.run("why", "lab", id_, "--json").stdout)["readings"]

    assert readings() == []
    with installation.started("worker", "--concurrency", "1") as printed, installation.started("beat"):
        assert [reading["cause"] for reading in until(readings, printed)] == ["killed"]
