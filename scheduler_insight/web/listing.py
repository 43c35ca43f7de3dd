"""Sorting, paging and counted filters, all of which live in the URL."""

from collections.abc import Container, Mapping
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Count, F, QuerySet
from django.http import HttpRequest
from django_filters import FilterSet

PAGE_SIZE = 50


def sort_of(request: HttpRequest, columns: Container[str], default: str) -> str:
    return chosen if (chosen := request.GET.get("sort", "")).removeprefix("-") in columns else default


def ordered(rows: QuerySet[Any], columns: Mapping[str, str], sort: str) -> QuerySet[Any]:
    """`columns` maps each sort key to its field."""
    column = F(columns[sort.removeprefix("-")])
    order = (column.desc(nulls_last=True), "-pk") if sort.startswith("-") else (column.asc(nulls_last=True), "pk")
    return rows.order_by(*order)


def paged(request: HttpRequest, rows: Any) -> Page[Any]:
    """Anything that can be counted and sliced."""
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def filtering(request: HttpRequest, filterset: FilterSet, sort: str) -> dict[str, Any]:
    asked = list(request.GET.lists())
    return {
        "sort": sort,
        "chosen": dict(asked),
        "filtered": any(name in filterset.filters and any(values) for name, values in asked),
        "filter_errors": filterset.errors,
        "kept": [(name, value) for name, values in asked for value in values if name not in ("q", "page", "older")],
    }


def listing(request: HttpRequest, filterset: FilterSet, columns: Mapping[str, str], default: str) -> dict[str, Any]:
    """For a table that does not grow with the number of jobs: it is counted whole."""
    sort = sort_of(request, columns, default)
    rows = filterset.qs if filterset.is_valid() else filterset.queryset.none()
    return {"page": paged(request, ordered(rows, columns, sort)), **filtering(request, filterset, sort)}


def counts(request: HttpRequest, filterset: FilterSet, name: str) -> list[tuple[str, int]]:
    """How many rows each value of one filter would leave, given all the others."""
    others = request.GET.copy()
    others.pop(name, None)
    rows: QuerySet[Any] = type(filterset)(others, filterset.queryset).qs
    return list(rows.values_list(name).annotate(count=Count("pk")).order_by("-count", name))
