"""Each changed cluster is built again from its description, so the explainer's own board is not the judge."""

from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.clusters import PREFIX, cluster, running, waiting
from tests.support.recordings import verdicts_of

TARGET = 99
queue_settings = st.fixed_dictionaries(
    {
        "capacity": st.just(25),
        "maximum-capacity": st.integers(25, 100),
        "user-limit-factor": st.sampled_from([0.5, 1, 2, 10]),
        "minimum-user-limit-percent": st.sampled_from([25, 100]),
        "maximum-am-resource-percent": st.sampled_from([0.1, 0.3, 1]),
    }
)
queue_names, users = st.sampled_from("ab"), st.sampled_from(["alice", "bob"])


@st.composite
def worlds(draw, waiters=1):
    nodes = draw(st.lists(st.sampled_from([4, 8, 16]), min_size=1, max_size=4))
    apps = []
    for node, size in enumerate(nodes, 1):
        for amount in draw(st.lists(st.integers(1, size), max_size=3)):
            if amount <= size:
                size -= amount
                apps.append(running(len(apps) + 1, draw(queue_names), {node: amount}, user=draw(users)))
    for number in range(TARGET - waiters + 1, TARGET + 1):
        apps.append(waiting(number, draw(queue_names), draw(st.integers(1, 12)), user=draw(users), activated=False))
    return nodes, {"a": draw(queue_settings), "b": draw(queue_settings)}, apps


def with_fix(nodes, queues, apps, fix):
    queues = {name: dict(settings) for name, settings in queues.items()}
    for change in fix.changes:
        if "setting" in change:
            name, key = change["setting"].removeprefix(f"{PREFIX}root.").split(".")
            queues[name][key] = float(change["value"])
        elif "end" in change:
            apps = [app for app in apps if app.id not in change["end"]]
        else:
            *apps, last = apps
            apps.append(
                waiting(TARGET, last.queue[-1], change["request"]["memory_mb"] / 1024, user=last.user, activated=False)
            )
    return cluster(nodes, queues, apps)


@given(worlds())
def test_every_fix_clears_all_that_blocks(world):
    fixes = [fix for fix in verdicts_of(cluster(*world))[TARGET].fixes if fix.changes]
    assume(fixes)
    for fix in fixes:
        assert verdicts_of(with_fix(*world, fix))[TARGET].cause == "awaiting-resources", fix


@given(worlds(), st.sampled_from([4, 8, 16]), st.integers(0, 75))
def test_more_capacity_never_makes_a_job_never_fit(world, new_node, more_percent):
    nodes, queues, apps = world
    assume(verdicts_of(cluster(*world))[TARGET].cause != "never-fits")
    wider = {
        name: own | {"maximum-capacity": min(own["maximum-capacity"] + more_percent, 100)}
        for name, own in queues.items()
    }
    assert verdicts_of(cluster([*nodes, new_node], wider, apps))[TARGET].cause != "never-fits"


@given(worlds(waiters=3), st.randoms(use_true_random=False))
def test_the_order_of_the_input_does_not_matter(world, dice):
    def shuffled(mapping):
        return dict(dice.sample(list(mapping.items()), len(mapping)))

    snapshot = cluster(*world)
    parts = {name: shuffled(getattr(snapshot, name)) for name in ("queues", "nodes", "applications", "settings")}
    assert verdicts_of(replace(snapshot, **parts)) == verdicts_of(snapshot)
