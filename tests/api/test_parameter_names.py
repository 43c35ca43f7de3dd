from tests.support.jobs import jobs_of
from tests.support.recordings import load


def test_no_route_has_two_parameters_of_one_name(api):
    paths = api.get("/api/v1/schema/?format=json").json()["paths"]
    assert "/api/v1/clusters/{cluster}/applications/" in paths
    for path, operations in paths.items():
        for operation in operations.values():
            parameters = operation.get("parameters", [])
            assert len({one["name"] for one in parameters}) == len(parameters), path
            assert all(f"{{{one['name']}}}" in path for one in parameters if one["in"] == "path"), path


def test_applications_are_filtered_by_their_name(api):
    name = jobs_of(load("user-limit-factor", as_name="lab"))[0].name
    for wanted, found in ((name, {name}), ("lab", set())):
        results = api.get("/api/v1/clusters/lab/applications/", {"name": wanted}).json()["results"]
        assert {one["name"] for one in results} == found
