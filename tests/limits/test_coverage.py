from itertools import chain

import pytest
from django.urls import get_resolver

from scheduler_insight.accounts.rates import ROUTES

from . import test_requests, test_schedulers_and_files
from .capped import capped, documented


def tried_by(holder):
    """The values of `limit` and `limits` with which its tests are run."""
    for name, test in vars(holder).items():
        if name.startswith("Test"):
            yield from tried_by(test)
        for mark in getattr(test, "pytestmark", ()) if name.startswith("test_") else ():
            names, cases = mark.args if mark.name == "parametrize" else ((), ())
            if names in ("limit", "limits"):
                yield from cases if names == "limit" else chain(*cases)
            elif names[:1] == ("limit",):
                yield from (getattr(case, "values", case)[0] for case in cases)


def test_every_documented_refusal_is_tried():
    assert {*tried_by(test_requests), *tried_by(test_schedulers_and_files)} == documented()


def test_the_cap_holds():
    with pytest.raises(MemoryError), capped("any body"):
        bytearray(200 << 20)


def test_every_rate_is_for_a_route_that_exists():
    pages = get_resolver()
    api = pages.namespace_dict["api"][1]
    assert ROUTES.keys() <= {*pages.reverse_dict, *(f"api:{name}" for name in api.reverse_dict)}
