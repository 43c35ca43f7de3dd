import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler_insight.domain import resources
from scheduler_insight.drf import entitlements

NAMES = ("cpus", "mem", "gpus")
TENANTS = ("a", "b", "c", "d", "e")
DUST = 1e-6


def amounts(least, most):
    return st.fixed_dictionaries({name: st.integers(least, most) for name in NAMES})


needs = st.dictionaries(st.sampled_from(NAMES), st.integers(1, 150), min_size=1)
clusters = st.tuples(
    amounts(1, 100),
    st.fixed_dictionaries(dict.fromkeys(TENANTS, needs)),
    st.fixed_dictionaries(dict.fromkeys((*TENANTS, "x", "y"), st.sampled_from([0.5, 1, 2, 7]))),
    st.sampled_from([{}, {"a": "x", "b": "x"}, {"a": "x", "b": "x", "x": "y", "c": "y"}]),
)


def served(entitled, demand):
    """The part of its work that a tenant can run."""
    return min(1, *(entitled.get(name, 0) / amount for name, amount in demand.items()))


def weighted_part(tenant, weights, parents):
    siblings = [name for name in {*TENANTS, *parents.values()} if parents.get(name) == parents.get(tenant)]
    above = weighted_part(parents[tenant], weights, parents) if tenant in parents else 1
    return above * weights[tenant] / sum(weights[name] for name in siblings)


@given(clusters)
def test_none_is_above_demand_and_their_sum_is_within_capacity(cluster):
    capacity, demands, *_ = cluster
    found = entitlements(*cluster)
    assert all(amount <= demands[tenant][name] for tenant in TENANTS for name, amount in found[tenant].items())
    assert all(amount <= capacity[name] + DUST for name, amount in resources.total(found.values()).items())


@given(clusters)
def test_whoever_is_short_needs_a_resource_that_has_run_out(cluster):
    capacity, demands, *_ = cluster
    found = entitlements(*cluster)
    spent = {name for name, amount in resources.total(found.values()).items() if amount > capacity[name] - DUST}
    assert all(served(found[t], demands[t]) > 1 - DUST or spent & demands[t].keys() for t in TENANTS)


@given(clusters, amounts(0, 200))
def test_none_is_better_off_by_overstating_its_need(cluster, padding):
    capacity, demands, weights, parents = cluster
    honest = entitlements(*cluster)
    for liar in TENANTS:
        lying = entitlements(capacity, demands | {liar: resources.add(demands[liar], padding)}, weights, parents)
        assert served(lying[liar], demands[liar]) <= served(honest[liar], demands[liar]) + DUST


@given(clusters)
def test_none_is_worse_off_than_with_its_weighted_part_of_every_resource(cluster):
    capacity, demands, weights, parents = cluster
    found = entitlements(*cluster)
    for tenant in TENANTS:
        alone = resources.scale(capacity, weighted_part(tenant, weights, parents))
        assert served(found[tenant], demands[tenant]) >= served(alone, demands[tenant]) - DUST


@pytest.mark.parametrize(
    ("capacity", "first", "second", "tasks"),
    [((9, 18), (1, 4), (3, 1), (3, 2)), ((21, 21), (3, 2), (4, 1), (3.5, 2.625)), ((30, 30), (1, 3), (1, 1), (5, 15))],
)
def test_the_examples_of_the_drf_paper(capacity, first, second, tasks):
    def of(pair, times=1):
        return {"cpus": pair[0] * times, "mem": pair[1] * times}

    found = entitlements(of(capacity), {"a": of(first, 100), "b": of(second, 100)})
    assert found == {"a": pytest.approx(of(first, tasks[0])), "b": pytest.approx(of(second, tasks[1]))}


def slots(demands, weights=None, parents=None):
    found = entitlements({"slots": 100}, {name: {"slots": n} for name, n in demands.items()}, weights, parents)
    return {name: round(math.fsum(amounts.values()), 6) for name, amounts in found.items()}


def test_what_a_tenant_leaves_goes_to_its_siblings_first():
    assert slots({"a": 10, "b": 99, "c": 99}, parents={"a": "x", "b": "x"}) == {"a": 10, "b": 40, "c": 50}


def test_a_parents_own_demand_competes_with_its_children_at_weight_one():
    assert slots({"x": 99, "a": 99, "c": 99}, {"x": 4, "a": 3}, {"a": "x"}) == {"x": 20, "a": 60, "c": 20}


def test_a_tenant_without_weight_gets_what_is_left():
    assert slots({"a": 70, "b": 99, "c": 0}, {"b": 0}) == {"a": 70, "b": 30, "c": 0}
