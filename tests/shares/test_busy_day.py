from collections import Counter

import pytest

from scheduler_insight.domain.resources import MEMORY
from tests.support.jobs import preemptions_of
from tests.support.recordings import body, frames, load

ROOT = "/api/v1/clusters/lab"


def test_memory_hours_victims_and_books_agree_with_the_resource_manager(api):
    load("busy-day")
    reports = {app["id"]: app for frame in frames("busy-day") for app in body(frame, "/apps")["apps"]["app"]}
    stated, charged = Counter(), Counter()
    for app in reports.values():
        stated[app["queue"]] += app["memorySeconds"] / 3600
    for line in api.get(f"{ROOT}/shares/").json()["results"]:
        charged[line["tenant"]] += line["used_hours"].get(MEMORY, 0)
    assert len(stated) == 7
    assert charged == pytest.approx(stated, rel=0.02)

    preemptions, lost = api.get(f"{ROOT}/preemptions/").json()["results"], Counter()
    for row in preemptions:
        lost[row["victim"]] += row["lost_seconds"][MEMORY]
    assert len(lost) == 2
    assert lost == {id_: seconds for id_, app in reports.items() if (seconds := app["preemptedMemorySeconds"])}
    assert all(app["queue"] != row["queue"] for row in preemptions for app in row["beneficiaries"])

    assert api.get(f"{ROOT}/discrepancies/").json()["results"] == []


def test_the_beneficiary_of_a_preemption_is_the_application_that_took_its_guarantee_back(db):
    [loss] = preemptions_of(load("preempted-tasks"))
    assert (loss.victim.id[-4:], loss.containers, loss.lost_basis) == ("0001", 4, "reported")
    assert ([app.id[-4:] for app in loss.beneficiaries], loss.beneficiary_basis) == (["0002"], "inferred")
