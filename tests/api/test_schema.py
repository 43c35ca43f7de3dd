"""Calls that schemathesis makes from the schema. API_EXAMPLES=100 makes a longer run, with invalid calls too."""

import os
import random
import socket
from itertools import product

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from django.test import Client
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator
from hypothesis import Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.core.control import SkipTest
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user
from scheduler_insight.alerts import services
from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.alerts.models import Alert, Destination, Silence
from scheduler_insight.catalogue.models import Change
from scheduler_insight.clusters.times import stamp
from scheduler_insight.problems.models import Problem
from tests.support.recordings import load

LONG_RUN = int(os.environ.get("API_EXAMPLES", "0"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
RECORDINGS = {"yarn": "preempted-tasks", "cell": "gridengine/8.1.9/bad-host", "mesos": "mesos/1.11.0/quota-limit"}
RULE = {"key": "site.oops", "scheduler": "yarn", "family": "exit", "cause": "other", "pattern": "oops"}
# A generated body is seldom valid, so its fields are mixed with these.
BODIES = {
    "what-if": {"drain": ["node1.lab"], "request": {"queue": "etl", "memory_mb": 1024}},
    "destinations": {"name": "chat", "url": "json://chat.test"},
    "silences": {"until": "2h", "match": "node"},
    "acknowledgement": {"note": "Mine."},
    "rules": {**RULE, "meaning": "Oops.", "next_step": "Try again.", "examples": ["oops"]},
}
MODES = list(schemathesis.GenerationMode) if LONG_RUN else [schemathesis.GenerationMode.POSITIVE]


@pytest.fixture
def site(db, monkeypatch):
    """With no way out of this process, so that no generated address is contacted."""
    monkeypatch.setattr(services, "send", lambda *message: "")
    for holder, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(holder, name, lambda *address, **_: pytest.fail(f"The API reached for {address}"))
    return Site()


@pytest.fixture
def served(site):
    described = SchemaGenerator().get_schema(public=True)
    loaded = schemathesis.openapi.from_dict(described)
    loaded.app = WSGIHandler()
    # As Django's test client does, or the test's transaction would be closed.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield loaded
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


class Site:
    """Generated ids name nothing, so most calls get ones that do."""

    def __init__(self):
        self.clusters = [load(recording, as_name=name) for name, recording in RECORDINGS.items()]
        self.tokens = [create_token(add_user(*one, None)) for one in (("ada", Role.ADMIN), ("alice", Role.USER))]
        self.destination = Destination.objects.create(name="hook", url="json://hook.test", cluster=self.clusters[1])
        self.silence = Silence.objects.create(match="nothing", started_at=timezone.now(), until=timezone.now())
        Client(headers={"Authorization": f"Token {self.tokens[0]}"}).patch(
            "/api/v1/rules/yarn.am-limit.queue/", {"advice": "Call Ada."}, "application/json"
        )
        dispatch()
        assert (Alert.objects.exists(), Change.objects.exists()) == (True, True)

    def aim(self, case, chance):
        cluster = chance.choice(self.clusters)
        ids = {
            "applications": cluster.jobs.values_list("scheduler_id", flat=True),
            "queues": cluster.queues.values_list("path", flat=True),
            "nodes": cluster.nodes.values_list("scheduler_id", flat=True),
            "problems": Problem.objects.filter(cluster=cluster).values_list("pk", flat=True),
            "deliveries": self.destination.deliveries.values_list("pk", flat=True),
            "destinations": [self.destination.pk],
            "silences": [self.silence.pk],
            "rules": [rule.key for rule in cluster.scheduler.texts.rules],
            "users": cluster.jobs.values_list("user__text", flat=True),
            "changes": Change.objects.values_list("pk", flat=True),
            "clusters": [cluster.name],
        }
        steps = case.path.split("/")
        for name in case.path_parameters or ():
            if known := sorted(ids[steps[steps.index(f"{{{name}}}") - 1]]):
                case.path_parameters[name] = chance.choice(known)
        valid = next((BODIES[step] for step in reversed(steps) if step in BODIES), None)
        if valid and isinstance(case.body, dict):
            case.body = valid | {
                name: one for name, one in case.body.items() if chance.random() < 1 / len(case.body) / 2
            }
        # One unreadable parameter is enough for a refusal, so most are left out.
        if isinstance(case.query, dict):
            case.query = {name: one for name, one in case.query.items() if chance.random() < 2 / (len(case.query) + 2)}
            if chance.random() < 0.3:
                case.query["at"] = stamp(chance.choice(cluster.polls.order_by("at")).at)


def test_no_call_gets_a_server_error_or_a_reply_outside_the_schema(served, site):
    chance, answered, failures = random.Random(1), set(), {}

    def call(case):
        if chance.random() < 0.85:
            site.aim(case, chance)
        with transaction.atomic():
            response = case.call(headers={"Authorization": f"Token {site.tokens[chance.random() < 0.15]}"})
            transaction.set_rollback(True)
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as failure:
            failures[case.operation.label] = failure.message
        answered.update([case.operation.label] if response.status_code < 300 else [])

    operations = [found.ok() for found in served.get_all_operations()]
    for operation, mode in product(operations, MODES):
        run = settings(max_examples=LONG_RUN or 5, phases=[Phase.generate])(
            given(operation.as_strategy(mode))(lambda case: call(case))
        )
        try:
            run()
        except (SkipTest, Unsatisfiable):
            # Some operations take nothing that could be wrong.
            assert mode.is_negative
    assert not failures, "\n".join(f"{label}: {message}" for label, message in failures.items())
    assert len(answered) > len(operations) / 2
