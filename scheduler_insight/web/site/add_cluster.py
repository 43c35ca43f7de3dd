"""An admin adds a cluster that is reached by URL. For any other, the page writes the command."""

import logging
import time
from textwrap import shorten
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from scheduler_insight.accounts.models import Role
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.schedulers import KINDS, SCHEDULERS
from scheduler_insight.web.guards import needs
from scheduler_insight.worker.connection_check import Finding, Grade, check_cluster
from scheduler_insight.worker.health import polling_is_alive

from .cluster_form import ClusterForm

log = logging.getLogger(__name__)

# The overview refreshes only every 10 s, so a first poll that is this quick is worth waiting for.
FIRST_POLL_S = 4
LOOK_EVERY_S = 0.1
LONGEST_FINDING = 600
NOTHING_POLLS = "Nothing polls now; start scheduler-insight serve without --no-poll, or the worker and beat."


@needs(Role.ADMIN)
@never_cache
def add_cluster(request: HttpRequest) -> HttpResponse:
    if not (scheduler := SCHEDULERS.get(request.GET.get("kind", KINDS[0]))):
        raise Http404("There is no such kind of scheduler.")
    form = ClusterForm(scheduler, request.POST if request.method == "POST" else None)
    context: dict[str, Any] = {"form": form, "scheduler": scheduler, "schedulers": SCHEDULERS.values()}
    action = request.POST.get("action")
    try:
        if form.is_valid():
            if action == "command" or not (cluster := form.cluster()):
                context["command"] = form.command()
            elif action == "add-anyway":
                return _add(request, cluster)
            else:
                findings = _tested(cluster)
                failed = any(finding.grade == Grade.FAIL for finding in findings)
                if action == "add" and not failed:
                    return _add(request, cluster)
                context |= {"findings": findings, "failed": failed}
    except BadSetting as error:
        form.add_error(None, str(error))
    except ValidationError as error:
        form.add_error(None, error.messages)
    except IntegrityError:
        form.add_error("name", "Somebody has just added a cluster of this name.")
    return render(request, "site/add_cluster.html", context, status=400 if form.errors else 200)


def _tested(cluster: Cluster) -> list[Finding]:
    try:
        return [
            one._replace(text=shorten(one.text, LONGEST_FINDING, placeholder=" …")) for one in check_cluster(cluster)
        ]
    except Exception as error:
        # Its message could quote the reply.
        log.exception("The connection test of %s failed", cluster.name)
        text = f"Scheduler Insight itself failed ({type(error).__name__}); report it with the server's log."
        return [Finding(Grade.FAIL, cluster.name, text)]


def _add(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    with transaction.atomic():
        cluster.save()
    log.info("%s: added the cluster %s, at %s", request.user, cluster.name, ", ".join(cluster.urls))
    added = f"Added {cluster.name}, to be polled every {cluster.interval_s} s."
    if cluster.scheduler.logs:
        added += f" To read failed jobs' logs too, run: scheduler-insight cluster edit {cluster.name} --job-logs on"
    messages.success(request, added)
    if polling_is_alive():
        deadline = time.monotonic() + FIRST_POLL_S
        while not cluster.polls.exists() and time.monotonic() < deadline:
            time.sleep(LOOK_EVERY_S)
    else:
        messages.error(request, NOTHING_POLLS)
    return redirect(cluster)
