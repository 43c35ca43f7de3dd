import pytest
from django.core.cache import cache
from django.urls import reverse

from scheduler_insight.queries import verdicts
from tests.support.story import AM_SHARE, HOLDER, at, waiter

NOTE = "Fixes were tried on the poll of"


@pytest.fixture
def searches(monkeypatch):
    """The times of the snapshots that were searched."""
    made, search = [], verdicts.explain_one
    monkeypatch.setattr(
        verdicts, "explain_one", lambda model, *rest: made.append(model.cluster.snapshot.at) or search(model, *rest)
    )
    verdicts._loaded.cache_clear()
    cache.clear()
    return made


@pytest.fixture
def visit(story, reader):
    def after_a_poll(seconds, *, refresh=True, gb=1, **fields):
        story.poll(seconds, HOLDER, waiter(2, gb=gb), with_fixes=False, **fields)
        address = reverse("application", args=("lab", waiter(2).id))
        return reader.get(address, headers={"HX-Request": "true"} if refresh else {})

    return after_a_poll


def test_an_open_page_keeps_its_fixes_for_two_minutes_and_dates_them(visit, searches):
    first, kept, renewed = visit(0, refresh=False), visit(120), visit(121)
    assert searches == [at(0), at(121)]
    assert first.context["verdict"].fixes[0].settings == [f"{AM_SHARE}=0.02"]
    assert kept.context["verdict"].fixes == first.context["verdict"].fixes
    assert (kept.context["verdict"].as_of, kept.context["verdict"].fixes_deferred) == (at(120), False)
    assert f'{NOTE} <time datetime="{at(0).isoformat()}"' in kept.text
    assert NOTE not in first.text + renewed.text


@pytest.mark.parametrize("change", [{"refresh": False}, {"gb": 2}, {"share": 0.005}], ids=str)
def test_a_reload_or_another_request_or_setting_gets_a_new_search(visit, searches, change):
    visit(0)
    assert NOTE not in visit(15, **change).text
    assert searches == [at(0), at(15)]
