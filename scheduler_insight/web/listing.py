"""Sorting, paging and counted filters, all of which live in the URL."""

from collections.abc import Callable, Mapping
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, F, QuerySet
from django.http import HttpRequest
from django_filters import FilterSet

PAGE_SIZE = 50


def listing(
    request: HttpRequest,
    filterset: FilterSet,
    columns: Mapping[str, str],
    default: str,
    fold: Callable[[QuerySet[Any]], QuerySet[Any]] = QuerySet.all,
) -> dict[str, Any]:
    """`columns` maps each sort key to its field."""
    sort = chosen if (chosen := request.GET.get("sort", "")).removeprefix("-") in columns else default
    column = F(columns[sort.removeprefix("-")])
    order = (column.desc(nulls_last=True), "-pk") if sort.startswith("-") else (column.asc(nulls_last=True), "pk")
    rows = filterset.qs if filterset.is_valid() else filterset.queryset.none()
    return {
        "page": Paginator(fold(rows).order_by(*order), PAGE_SIZE).get_page(request.GET.get("page")),
        "sort": sort,
        "chosen": dict(request.GET.lists()),
        "filter_errors": filterset.errors,
        "kept": [
            (name, value) for name, values in request.GET.lists() for value in values if name not in ("q", "page")
        ],
    }


def counts(request: HttpRequest, filterset: FilterSet, name: str) -> list[tuple[str, int]]:
    """How many rows each value of one filter would leave, given all the others."""
    others = request.GET.copy()
    others.pop(name, None)
    rows: QuerySet[Any] = type(filterset)(others, filterset.queryset).qs
    return list(rows.values_list(name).annotate(count=Count("pk")).order_by("-count", name))
