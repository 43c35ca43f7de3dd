"""CI also runs this against a wheel and a git install, so it uses only the command."""

import re

import requests


def test_the_demo_serves_pages_files_and_api_without_a_login_and_leaves_nothing_behind(installation, tmp_path):
    installation.env["TMPDIR"] = str(tmp_path)
    with installation.serving("demo") as address:
        overview = requests.get(f"{address}/clusters/yarn-busy-day/")
        assert "This is a recording" in overview.text
        assert "6 applications wait" in overview.text
        files = re.findall(
            r'(?:src|href)="(/static/[^"]+)"', overview.text + requests.get(f"{address}/api/v1/docs/").text
        )
        assert len(files) >= 8
        assert {requests.get(address + file).status_code for file in files} == {200}
        waiting = requests.get(f"{address}/api/v1/clusters/yarn-busy-day/applications/?blocked=true").json()["results"]
        assert all(app["verdict"]["fixes"] for app in waiting)
        assert len(waiting) == 6
    assert [path.name for path in tmp_path.iterdir()] == ["demo.log"]
