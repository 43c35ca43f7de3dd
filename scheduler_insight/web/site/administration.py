"""An admin's pages of everybody's accounts."""

import logging
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from scheduler_insight.accounts import lockout, users
from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.overrides import as_listed
from scheduler_insight.accounts.tokens import revoke_token
from scheduler_insight.conflicts import locked
from scheduler_insight.web.guards import needs
from scheduler_insight.web.listing import paged

from .account_form import AccountForm

log = logging.getLogger(__name__)


@needs(Role.ADMIN)
def accounts(request: HttpRequest) -> HttpResponse:
    found = User.objects.filter(username__icontains=request.GET.get("q", "").strip()).select_related("profile")
    page = paged(request, found.annotate(token_count=Count("tokens")).order_by("username"))
    locked_out = lockout.locked_names()
    rows = [
        (one, profile := users.profile_of(one), users.state_of(one, locked_out), as_listed(profile.overrides))
        for one in page
    ]
    return render(request, "site/accounts.html", {"page": page, "rows": rows})


@needs(Role.ADMIN)
@never_cache
@sensitive_post_parameters()
def edit_account(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if pk is None:
        return _edit(request, None)
    with locked(request, rows := User.objects.filter(pk=pk)):
        if "name" in request.POST and not rows.exists():
            return _removed_meanwhile(request)
        return _edit(request, get_object_or_404(rows))


def _removed_meanwhile(request: HttpRequest) -> HttpResponse:
    form = AccountForm(request.POST, None, request.user)
    form.add_error(None, "Somebody removed this account while you were editing. Save again to add it anew.")
    return render(request, "site/edit_account.html", {"form": form}, status=409)


def _edit(request: HttpRequest, account: User | None) -> HttpResponse:
    if account and "unlock" in request.POST:
        lockout.unlock(account.username)
        return _done(request, f"{account} is unlocked.", request.path)
    if account and "revoke" in request.POST:
        revoked = revoke_token(account, request.POST["revoke"])
        return _done(request, f"A token of {account} is revoked.", request.path) if revoked else redirect(request.path)
    form = AccountForm(request.POST if request.method == "POST" else None, account, request.user)
    if form.is_valid():
        try:
            saved = form.save()
        except ValidationError as error:
            form.add_error(None, error.messages)
        except IntegrityError:
            form.add_error(None, "Another account has just been given that name or subject.")
        else:
            changed = f"saved (changed: {', '.join(form.changed_data) or 'nothing'})" if account else "added"
            return _done(request, f"{saved} is {changed}, with the role {saved.profile.role}.", "accounts")
    context: dict[str, Any] = {"form": form, "account": account}
    if account:
        context |= {"tokens": account.tokens.all(), "locked": account.username in lockout.locked_names()}
    return render(request, "site/edit_account.html", context, status=form.status)


def _done(request: HttpRequest, what: str, then: str) -> HttpResponse:
    log.info("%s: %s", request.user, what)
    messages.success(request, what)
    return redirect(then)
