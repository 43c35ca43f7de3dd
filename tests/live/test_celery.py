"""A real Redis, worker and beat run the same poll."""

from tests.support.processes import until
from tests.support.recordings import collect, frames, numbered

FRAME = frames("user-limit-factor")[1]


def test_with_redis_celery_polls_and_serve_does_not(installation, scheduler, redis_url):
    installation.env["REDIS_URL"] = redis_url
    server = scheduler(FRAME)
    installation.run("cluster", "add", "lab", "--kind", "yarn", "--url", server.url, "--interval", "5")
    server.requests.clear()

    with installation.serving("serve"), installation.started("worker", "--concurrency", "1") as printed:
        until(lambda: "[queues]" in printed(), printed)
        assert server.requests == []
        with installation.started("beat"):
            why = until(
                lambda: installation.run("why", "lab", numbered(collect(FRAME), 1).id, check=False).stdout, printed
            )

    assert why.startswith("root.adhoc allows alice 6 GB")
