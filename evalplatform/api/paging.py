"""Pages by cursor, so that a page costs the same wherever it is and new rows shift nothing."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response

from evalplatform.api.errors import Fault, Unprocessable
from evalplatform.api.queries import parse_query
from evalplatform_sdk.lib.values import Json

MAX_PAGE = 100


class PageQuery(serializers.Serializer[Any]):
    cursor = serializers.UUIDField(required=False, help_text="The last page's `next_cursor`.")
    page_limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE, required=False)
    limit = serializers.IntegerField(
        min_value=1, max_value=MAX_PAGE, required=False, help_text="The same as `page_limit`."
    )


class CursorPagination(BasePagination):
    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        query = parse_query(request, PageQuery)
        self.limit = query.get("page_limit") or query.get("limit") or MAX_PAGE
        rows = queryset.order_by(*view.ordering)
        if cursor := query.get("cursor"):
            rows = rows.filter(_after(cursor, _ever_visible(queryset, view), view.ordering))
        page = list(rows[: self.limit + 1])
        self.next_cursor = str(page[self.limit - 1].pk) if len(page) > self.limit else None
        return page[: self.limit]

    def get_paginated_response(self, data: Any) -> Response:
        pagination = {
            "next_cursor": self.next_cursor,
            "has_next": self.next_cursor is not None,
            "page_limit": self.limit,
        }
        return Response({"results": data, "pagination": pagination})

    def get_paginated_response_schema(self, schema: Json) -> Json:
        keys = {
            "next_cursor": {"type": ["string", "null"]},
            "has_next": {"type": "boolean"},
            "page_limit": {"type": "integer"},
        }
        pagination = {"type": "object", "required": list(keys), "properties": keys}
        return {
            "type": "object",
            "required": ["results", "pagination"],
            "properties": {"results": schema, "pagination": pagination},
        }


def _ever_visible(listed: QuerySet[Any], view: Any) -> QuerySet[Any]:
    """Where a cursor's row is looked for: it may since have been deleted or left the filter."""
    records = listed.model._default_manager
    return records.ever_visible_to(view.actor) if hasattr(records, "ever_visible_to") else listed


def _after(cursor: UUID, known: QuerySet[Any], ordering: Sequence[str]) -> Q:
    fields = [name.removeprefix("-") for name in ordering]
    values = known.filter(pk=cursor).values_list(*fields).first()
    if values is None:
        message = "This cursor names no item of the list. Start again without it."
        raise Unprocessable(Fault(["query", "cursor"], message))
    after, tied = Q(), Q()
    for name, field, value in zip(ordering, fields, values, strict=True):
        after |= tied & Q((f"{field}__{'gt' if name == field else 'lt'}", value))
        tied &= Q((field, value))
    return after
