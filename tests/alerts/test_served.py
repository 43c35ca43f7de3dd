import time

import requests

from tests.support.processes import Installation, until
from tests.support.recordings import frames
from tests.support.server import RecordedServer

# A round of alerts is due every five seconds.
ANOTHER_ROUND_S = 7


def test_a_running_server_tells_a_webhook_once_even_across_a_restart(tmp_path, webhook):
    site, yarn = Installation(tmp_path), RecordedServer(frames("queue-am-limit")[1])
    site.run("cluster", "add", "lab", "--kind", "yarn", "--url", yarn.url, "--interval", "5")
    site.run("user", "add", "ada", "--role", "admin")
    headers = {"Authorization": f"Token {site.run('token', 'create', 'ada').stdout.strip()}"}

    def call(method, path, body=None):
        reply = requests.request(method, f"{first}/api/v1/{path}", json=body, headers=headers, timeout=60)
        assert reply.ok, reply.text
        return reply.json()

    with site.serving("serve") as first:
        call("POST", "alerts/destinations/", {"name": "hook", "url": webhook.address})
        call("PATCH", "clusters/lab/thresholds/", {"wait_s": 0, "alert_lost_s": 0})
        until(lambda: call("GET", "alerts/deliveries/?status=sent")["results"])
        (problem,) = call("GET", "problems/")["results"]
    with site.serving("serve"):
        polled = len(yarn.requests)
        until(lambda: len(yarn.requests) > polled)
        time.sleep(ANOTHER_ROUND_S)
    yarn.close()
    assert (webhook.calls, webhook.titles) == (1, ["lab: AM limit in root.etl"])
    assert problem["summary"] in webhook.messages[0]["message"]
    assert webhook.messages[0]["message"].endswith(f"{first}/clusters/lab/problems/{problem['id']}/")
