import re

import pytest

from scheduler_insight.catalogue.checks import problems
from scheduler_insight.catalogue.proposals import KEY
from scheduler_insight.domain.rules import Catalogue, holds
from scheduler_insight.domain.snapshot import Statement
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.schedulers.gridengine.exit_states import FAILED, statement_of
from scheduler_insight.schedulers.mesos.pasted import STATES
from tests.support.masters import MESOS


@pytest.mark.parametrize("scheduler", SCHEDULERS.values(), ids=SCHEDULERS)
def test_built_in_rules_pass_the_checks_that_local_ones_must(scheduler):
    assert {rule.key: found for rule in scheduler.texts.rules if (found := problems(rule, scheduler))} == {}
    keys = [rule.key for rule in scheduler.texts.rules]
    assert len(set(keys)) == len(keys)
    assert [key for key in keys if not (KEY.fullmatch(key) and key.startswith(f"{scheduler.kind}."))] == []


@pytest.mark.parametrize("scheduler", SCHEDULERS.values(), ids=SCHEDULERS)
def test_no_earlier_rule_takes_a_rules_example(scheduler):
    catalogue = Catalogue(scheduler.texts.rules)

    def first_match(rule, text):
        process = next((test.split()[-1] for test in rule.when if test.startswith("process =")), "executor")
        facts = {"state": "TASK_FAILED", "process": process} if rule.when else {"process": "program"}
        facts, code = facts if rule.when or rule.family == "log" else {}, next(iter(rule.exit_codes), None)
        return catalogue.match(Statement(families=(rule.family,), text=text, exit_code=code, facts=facts))

    taken = {
        rule.key: first.rule.key
        for rule in scheduler.texts.rules
        for text in rule.examples
        if (first := first_match(rule, text)).rule != rule
    }
    assert taken == {}


def test_every_failed_code_has_its_own_rule():
    catalogue = Catalogue(SCHEDULERS["gridengine"].texts.rules)
    keys = {code: catalogue.match(statement_of(code, 0, {})).rule.key for code in FAILED}
    assert keys == {code: f"gridengine.failed.{code}" for code in FAILED}
    assert {*range(1, 23), *range(24, 39), 100} <= FAILED.keys()


def test_every_task_state_and_reason_has_a_rule():
    catalogue = Catalogue(MESOS.texts.rules)
    assert all(catalogue.match(Statement(families=("status",), facts={"state": state})) for state in STATES)
    assert (len(STATES), sum(bool(re.match(r"mesos\.reason\.", rule.key)) for rule in MESOS.texts.rules)) == (14, 35)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("a < b", True), ("a >= 2.5", False), ("w = x", True), ("w != x", False), ("w > 1", False), ("gone != 1", False)],
)
def test_conditions(condition, expected):
    assert holds(condition, {"a": 2, "b": 10, "w": "x"}) is expected
