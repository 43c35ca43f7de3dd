"""What a client needs to know of an installation, and what the polls did meanwhile."""

from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.record.forecasts import learn_from_history
from tests.support import catalogue

from ..routes import routes


def _cookie(name):
    client = Client()
    user = User.objects.filter(username=name).first() or add_user(name, Role.OPERATOR, None)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return {settings.SESSION_COOKIE_NAME: client.session.session_key}


def directions(name, visitors=1):
    cookies = [_cookie(f"visitor{number}") for number in range(visitors)]
    return {"cookies": cookies, "routes": routes(Cluster.objects.get(name=name))}


def add_cluster(address):
    Cluster.objects.create(name=address["kind"], **address)
    return {}


def finish_upkeep():
    """A new site reads its history once more, which one that has been running has behind it."""
    catalogue.catch_up()
    for cluster in Cluster.objects.all():
        learn_from_history(cluster)
    return {}


def polls_since(name, timestamp):
    cluster = Cluster.objects.get(name=name)
    polls = [poll for poll in cluster.polls.order_by("at") if poll.at.timestamp() >= timestamp]
    return {
        "starts": [poll.at.timestamp() for poll in polls if poll.ok],
        "failed": sum(not poll.ok for poll in polls),
        "interval_s": cluster.interval_s,
    }
