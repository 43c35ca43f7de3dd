from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse

from scheduler_insight.accounts.models import Role
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.problems.filters import ChangeFilter, changes_of
from scheduler_insight.problems.models import Change
from scheduler_insight.web.guards import needs
from scheduler_insight.web.pages import page
from scheduler_insight.web.rewind import in_cluster

POLLS_IN_A_PAGE = 25
MAX_OF_A_POLL = 12
MAX_WHEN_ALONE = 2000


@needs(Role.VIEWER)
@in_cluster(gaps_too=True)
def changes(request: HttpRequest, state: ClusterState) -> HttpResponse:
    """By the poll that saw them. A lost rack is one entry, which unfolds."""
    chosen = ChangeFilter(request.GET, changes_of(state))
    rows = chosen.qs if chosen.is_valid() else Change.objects.none()
    polls = rows.values("at", "since").annotate(count=Count("pk")).order_by("-at")
    shown = Paginator(polls, POLLS_IN_A_PAGE).get_page(request.GET.get("page"))
    most = MAX_WHEN_ALONE if shown.paginator.count == 1 and request.GET.get("since") else MAX_OF_A_POLL
    entries = [
        {
            **poll,
            "changes": rows.filter(at=poll["at"], since=poll["since"]).order_by("pk")[:most],
            "more": max(poll["count"] - most, 0),
        }
        for poll in shown
    ]
    others = request.GET.copy()
    others.pop("kind", None)
    kinds = ChangeFilter(others, changes_of(state)).qs.values_list("kind").annotate(count=Count("pk"))
    context = {"page": shown, "entries": entries, "kinds": kinds.order_by("kind"), "filter_errors": chosen.errors}
    return page(request, "oncall/changes.html", state, context)
