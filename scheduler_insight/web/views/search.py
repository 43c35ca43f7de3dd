from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from scheduler_insight.clusters.state import all_states
from scheduler_insight.jobs.search import LONGEST_TEXT, MAX_OF_A_KIND, Hits, search, tidied
from scheduler_insight.queries.verdicts import for_reader
from scheduler_insight.web.pages import own_in, page_of_all
from scheduler_insight.web.refusals import refusal
from scheduler_insight.web.rewind import address, moment_of, rewinds


@rewinds
def results(request: HttpRequest) -> HttpResponse:
    if len(text := tidied(request.GET.get("q", ""))) > LONGEST_TEXT:
        return refusal(request, 400, "This is too long", f"Search for at most {LONGEST_TEXT:,} characters.")
    states, unobserved = all_states(moment_of(request)) if text else ([], [])
    searched = search([(state, own_in(request, state)) for state in states], text)
    found = [hits for hits in searched if len(hits)]
    if len(found) == 1 and (target := _sole(found[0], text)):
        return redirect(address(request, target[0], found[0].state.cluster.name, target[1]))
    for hits in found:
        for_reader(hits.state, hits.applications, own_in(request, hits.state))
    context = {
        "text": text,
        "found": found,
        "cut_short": [hits for hits in searched if hits.searched_back_to],
        "unobserved": unobserved,
        "most": MAX_OF_A_KIND,
    }
    return page_of_all(request, "search.html", states, context)


def _sole(hits: Hits, text: str) -> tuple[str, str] | None:
    """The page and id of the only thing that the text can mean."""
    whole = [
        *(("application", app.scheduler_id) for app in hits.applications if app is hits.identified or app.name == text),
        *(("user", user) for user in hits.users if user == text),
        *(("queue", queue.path) for queue in hits.queues if queue.path == text),
        *(("node", node.scheduler_id) for node in hits.nodes if text in (node.host, node.scheduler_id)),
    ]
    return whole[0] if len(whole) == 1 else None
