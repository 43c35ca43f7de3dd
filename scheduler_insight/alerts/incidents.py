"""Services that keep an incident open until they are told to close it.

Left to itself, apprise finds an incident again by its title, or not at all. Here each gets the alert's own key.
"""

from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import requests

from .messages import Message

# By team: the id that Better Stack gave to the incident.
IncidentIds = dict[str, str]


class Keyed(NamedTuple):
    """The attribute of an apprise plugin that holds the incident's key, and the action that closes it."""

    key: str
    closing: str


KEYED = {
    "NotifyFireHydrant": Keyed("dedup", "resolve"),
    "NotifyGoAlert": Keyed("dedup", "close"),
    "NotifyILert": Keyed("dedup", "resolve"),
    "NotifyIncidentIO": Keyed("dedup", "resolve"),
    "NotifyJira": Keyed("alias", "close"),
    "NotifyOpsgenie": Keyed("alias", "close"),
    "NotifyOpsiMate": Keyed("dedup", "resolve"),
    "NotifyPagerDuty": Keyed("dedup", "resolve"),
    "NotifyPagerTree": Keyed("thirdparty", "resolve"),
    "NotifySIGNL4": Keyed("external_id", "resolve"),
    "NotifySplunk": Keyed("entity_id", "recovery"),
    "NotifySquadcast": Keyed("dedup", "resolve"),
}
ALREADY_CLOSED = (404, 409)


class CannotClose(Exception):
    """A second message would only page somebody again."""


def _plugin(service: Any) -> str:
    return type(service).__name__


def _is_better_stack(service: Any) -> bool:
    """With a host, its address is that of a log."""
    return _plugin(service) == "NotifyBetterStack" and service.mode == "incident"


def has_incidents(service: Any) -> bool:
    """Those of xMatters are left out, since they cannot be closed."""
    return _plugin(service) in (*KEYED, "NotifySpike") or _is_better_stack(service)


def set_key(service: Any, message: Message) -> None:
    """A key in the address is replaced: it would make all alerts one incident, closed by the first that clears."""
    if not (keyed := KEYED.get(_plugin(service))):
        return
    setattr(service, keyed.key, message.key)
    if getattr(service, "click", "") is None and "://" in message.link:
        service.click = message.link
    if message.closes:
        service.action = keyed.closing
        if _plugin(service) == "NotifySIGNL4":
            service.status = None


def send_directly(service: Any, message: Message, ids: IncidentIds) -> bool:
    """Makes the calls that apprise cannot, and says whether it did. New ids are added to `ids`.

    Raises `requests.RequestException` or `CannotClose`.
    """
    plugin = _plugin(service)
    if plugin == "NotifyXMatters" and message.closes:
        raise CannotClose("The webhook of xMatters cannot close an alert. Close it there.")
    if plugin in ("NotifyOpsgenie", "NotifyJira") and message.closes:
        _close_by_alias(service, message)
    elif plugin == "NotifySpike":
        _tell_spike(service, message)
    elif _is_better_stack(service):
        (_resolve_at_better_stack if message.closes else _open_at_better_stack)(service, message, ids)
    else:
        return False
    return True


def _post(service: Any, url: str, body: dict[str, Any], authorization: str = "") -> requests.Response:
    headers = {"User-Agent": service.app_id} | ({"Authorization": authorization} if authorization else {})
    options = {"verify": service.verify_certificate, "timeout": service.request_timeout}
    reply = requests.post(url, json=body, headers=headers, allow_redirects=False, **options)
    if reply.status_code >= requests.codes.multiple_choices:
        raise requests.HTTPError(response=reply)
    return reply


def _close_by_alias(service: Any, message: Message) -> None:
    """Apprise closes only what the same process has opened, and otherwise reports success without sending."""
    from apprise.plugins.jira import JIRA_API_LOOKUP
    from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

    alerts = (JIRA_API_LOOKUP if _plugin(service) == "NotifyJira" else OPSGENIE_API_LOOKUP)[service.region_name]
    body = {"source": service.app_id, "note": message.body()} | ({"user": service.user} if service.user else {})
    _post(service, f"{alerts}/{message.key}/close?identifierType=alias", body, f"GenieKey {service.apikey}")


def _tell_spike(service: Any, message: Message) -> None:
    """Spike knows an incident by its title. Its manual and apprise name the fields differently, so both are sent."""
    title, text = f"{message.subject} [{message.key}]", message.body()
    body = {"title": title, "body": text, "message": title, "description": text}
    _post(service, service.webhook_url, body | ({"status": "resolve"} if message.closes else {}))


def _open_at_better_stack(service: Any, message: Message, ids: IncidentIds) -> None:
    """Apprise builds each request, but would drop the reply, whose id is the only way to resolve the incident."""

    def post(url: str, body: dict[str, Any]) -> bool:
        if (team := body.get("team_name", "")) not in ids:
            reply = _post(service, url, body, f"Bearer {service.token}")
            ids[team] = ""
            with suppress(ValueError, LookupError, TypeError):
                ids[team] = str(reply.json()["data"]["id"])
        return True

    service._post = post
    service.send(message.body(), message.title)


def _resolve_at_better_stack(service: Any, message: Message, ids: IncidentIds) -> None:
    if not any(ids.values()):
        raise CannotClose("Better Stack's id for this incident is not known. Resolve it there.")
    for id_ in filter(None, ids.values()):
        url = f"{service.incident_url}/{quote(id_, safe='')}/resolve"
        try:
            _post(service, url, {"resolved_by": service.app_id}, f"Bearer {service.token}")
        except requests.HTTPError as error:
            if error.response.status_code not in ALREADY_CLOSED:
                raise
