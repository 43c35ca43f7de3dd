import re

import pytest

from scheduler_insight.catalogue.checks import problems
from scheduler_insight.catalogue.proposals import KEY
from scheduler_insight.domain.rules import Catalogue, holds
from scheduler_insight.domain.snapshot import Statement
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.schedulers.gridengine.exit_states import FAILED, statement_of
from scheduler_insight.schedulers.mesos.pasted import STATES
from scheduler_insight.schedulers.texts import GRIDENGINE, MESOS, TEXTS


@pytest.mark.parametrize("texts", TEXTS.values(), ids=TEXTS)
def test_built_in_rules_pass_the_checks_that_local_ones_must(texts):
    assert {rule.key: found for rule in texts.rules if (found := problems(rule, texts))} == {}
    keys = [rule.key for rule in texts.rules]
    assert len(set(keys)) == len(keys)
    assert [key for key in keys if not (KEY.fullmatch(key) and key.startswith(f"{texts.kind}."))] == []


@pytest.mark.parametrize("texts", TEXTS.values(), ids=TEXTS)
def test_no_earlier_rule_takes_a_rules_example(texts):
    catalogue = Catalogue(texts.rules)

    def first_match(rule, text):
        facts, code = {"state": "TASK_FAILED"} if rule.when else {}, next(iter(rule.exit_codes), None)
        return catalogue.match(Statement(families=(rule.family,), text=text, exit_code=code, facts=facts))

    taken = {
        rule.key: first.rule.key
        for rule in texts.rules
        for text in rule.examples
        if (first := first_match(rule, text)).rule != rule
    }
    assert taken == {}


@pytest.mark.parametrize("kind", SCHEDULERS)
def test_the_catalogue_holds_all_the_rules_of_a_collector(kind):
    assert TEXTS[kind].rules == SCHEDULERS[kind].rules


def test_every_failed_code_has_its_own_rule():
    catalogue = Catalogue(GRIDENGINE.rules)
    keys = {code: catalogue.match(statement_of(code, 0, {})).rule.key for code in FAILED}
    assert keys == {code: f"gridengine.failed.{code}" for code in FAILED}
    assert {*range(1, 23), *range(24, 39), 100} <= FAILED.keys()


def test_every_task_state_and_reason_has_a_rule():
    catalogue = Catalogue(MESOS.rules)
    assert all(catalogue.match(Statement(families=("status",), facts={"state": state})) for state in STATES)
    assert (len(STATES), sum(bool(re.match(r"mesos\.reason\.", rule.key)) for rule in MESOS.rules)) == (14, 35)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("a < b", True), ("a >= 2.5", False), ("w = x", True), ("w != x", False), ("w > 1", False), ("gone != 1", False)],
)
def test_conditions(condition, expected):
    assert holds(condition, {"a": 2, "b": 10, "w": "x"}) is expected
