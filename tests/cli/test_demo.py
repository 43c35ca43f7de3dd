"""CI also runs this against a wheel and a git install, so it uses only the command."""

import re

import requests

from tests.support.processes import until


def test_the_demo_serves_pages_and_files_without_a_login(installation):
    with installation.serving("demo") as address:
        overview = requests.get(f"{address}/clusters/gridengine-bad-host/")
        assert "This is a recording" in overview.text
        files = re.findall(r'(?:src|href)="(/static/[^"]+)"', overview.text)
        assert len(files) >= 3
        assert {requests.get(address + file).status_code for file in files} == {200}


def test_the_first_page_names_what_is_still_loading_the_api_waits_for_it_and_nothing_is_left(installation, tmp_path):
    installation.env["TMPDIR"] = str(tmp_path)
    with installation.serving("demo") as address:
        early = requests.get(address).text
        loading = re.search(r"Still loading (.*)\.</strong>", early)[1].split(", ")
        assert "yarn-busy-day" in loading and "gridengine-bad-host" not in loading
        assert 'href="/clusters/gridengine-bad-host/"' in early
        clusters = requests.get(f"{address}/api/v1/clusters/").json()["results"]
        assert {cluster["kind"] for cluster in clusters} == {"yarn", "gridengine", "mesos", "slurm"}
        assert "Still loading" not in requests.get(address).text

        overview = requests.get(f"{address}/clusters/yarn-busy-day/").text
        assert "6 applications wait" in overview
        waiting = requests.get(f"{address}/api/v1/clusters/yarn-busy-day/applications/?blocked=true").json()["results"]
        assert all(app["verdict"]["fixes"] for app in waiting)
        assert len(waiting) == 6
        files = re.findall(r'(?:src|href)="(/static/[^"]+)"', overview + requests.get(f"{address}/api/v1/docs/").text)
        assert len(files) >= 8
        assert {requests.get(address + file).status_code for file in files} == {200}
    assert "ERROR" not in (installation.home / "demo.log").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["demo.log"]


def test_a_demo_that_is_ended_while_loading_leaves_no_file_and_no_traceback(installation, tmp_path):
    installation.env["TMPDIR"] = str(tmp_path)
    with installation.started("demo", "--port", "0") as printed:
        until(lambda: "Still loading" in printed(), printed)
    assert [path.name for path in tmp_path.iterdir()] == ["demo.log"]
    assert "Traceback" not in printed()
