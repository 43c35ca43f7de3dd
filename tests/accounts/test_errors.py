import pytest
from django.db import OperationalError, connection

from scheduler_insight.clusters.models import Cluster


def test_an_unknown_host_name_is_told_the_variable(client):
    answer = client.get("/login/", headers={"Host": "insight.example.com"})
    assert (answer.status_code, "SCHEDULER_INSIGHT_HOSTS" in answer.text) == (400, True)


@pytest.mark.parametrize(("path", "kind"), [("/clusters/", "text/html"), ("/api/v1/clusters/", "application/json")])
def test_an_outage_of_the_database_is_told_as_one(reader, path, kind):
    def down(*query):
        raise OperationalError("connection to db.internal refused")

    reader.raise_request_exception = False
    with connection.execute_wrapper(down):
        answer, probe = reader.get(path), reader.get("/healthz")
    assert (answer.status_code, probe.status_code, answer["Content-Type"].startswith(kind)) == (503, 503, True)
    assert "cannot use its database" in answer.text and "db.internal" not in answer.text


def test_another_fault_shows_no_details(reader, monkeypatch):
    monkeypatch.setattr(Cluster, "objects", None)
    reader.raise_request_exception = False
    answer = reader.get("/clusters/")
    assert (answer.status_code, "Something went wrong" in answer.text, "NoneType" in answer.text) == (500, True, False)
