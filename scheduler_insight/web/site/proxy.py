"""What a named proxy says about a request: who sent it, over what, and perhaps who they are."""

from datetime import timedelta
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.contrib.auth.models import User, update_last_login
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from scheduler_insight.accounts.outside import Refused, admit_by_name
from scheduler_insight.web.refusals import refusal

# No header can set it, as their keys start with HTTP_.
THROUGH_PROXY = "scheduler_insight.through_proxy"
NEW_VISIT = timedelta(hours=1)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        found = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(found, "ipv4_mapped", None) or found


def _is_proxy(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in settings.PROXIES)


class ProxyMiddleware(MiddlewareMixin):
    """A request through a named proxy was made to the public address, whatever the proxy did to its Host."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        meta, public = request.META, settings.PUBLIC
        peer = _address(meta.get("REMOTE_ADDR", ""))
        if not _is_proxy(peer):
            if public.scheme == "https" and not request.is_secure() and meta.get("HTTP_X_FORWARDED_PROTO") == "https":
                # The redirect to TLS would never end.
                advice = f"This came through a proxy at {peer}, which SCHEDULER_INSIGHT_PROXIES does not name.\n"
                return HttpResponse(advice, "text/plain", 400)
            return None
        meta[THROUGH_PROXY] = True
        # Each proxy adds to the end. What stands before the last stranger is only that stranger's word.
        for hop in map(_address, reversed(meta.get("HTTP_X_FORWARDED_FOR", "").split(","))):
            meta["REMOTE_ADDR"] = str(hop or meta["REMOTE_ADDR"])
            if not _is_proxy(hop):
                break
        said = meta.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip()
        meta["wsgi.url_scheme"] = said if said in ("http", "https") else public.scheme or "http"
        if public.netloc:
            meta["HTTP_HOST"] = public.netloc
        return None


class ProxySignOnMiddleware(MiddlewareMixin):
    """Starts no session, so that access ends with the proxy's own."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        name = request.META.get(THROUGH_PROXY) and _header(request, settings.PROXY_USER_HEADER)
        # Apache writes an unset variable so.
        if not name or name == "(null)":
            return None
        groups = [group.strip() for group in _header(request, settings.PROXY_GROUPS_HEADER).split(",")]
        try:
            request.user = user = admit_by_name(name, groups)
        except Refused as error:
            return refusal(request, 403, "No access", str(error))
        if not user.last_login or timezone.now() - user.last_login > NEW_VISIT:
            update_last_login(User, user)
        return None


def _header(request: HttpRequest, name: str) -> str:
    # WSGI hands over bytes as Latin-1.
    return request.headers.get(name, "").encode("latin-1").decode(errors="replace").strip() if name else ""
