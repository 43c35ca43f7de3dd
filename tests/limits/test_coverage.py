from pathlib import Path

import pytest
from django.urls import get_resolver

from scheduler_insight.accounts.rates import ROUTES

from .capped import capped, documented


def test_every_documented_refusal_is_tried():
    tests = "".join(file.read_text() for file in Path(__file__).parent.glob("test_*.py") if file != Path(__file__))
    assert len(documented()) > 40
    assert [limit for limit in sorted(documented()) if f'"{limit}"' not in tests] == []


def test_the_cap_holds():
    with pytest.raises(MemoryError), capped("any body"):
        bytearray(200 << 20)


def test_every_rate_is_for_a_route_that_exists():
    pages = get_resolver()
    api = pages.namespace_dict["api"][1]
    assert ROUTES.keys() <= {*pages.reverse_dict, *(f"api:{name}" for name in api.reverse_dict)}
