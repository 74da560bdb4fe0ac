"""Puts one model's access rule inside another's."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from evalplatform.accounts.models.roles import ProjectRoles
from evalplatform.accounts.models.users import User

Rule = Callable[[User], QuerySet[Any]]


def ids_under(rule: Rule, actor: User) -> RawSQL | Sequence[Any]:
    """For an `__in` lookup: a subquery for what `rule`, such as `Agent.objects.visible_to`, gives.

    Building nested rules costs the ORM far more than running them costs the database. So their
    SQL is kept, and never its rows: a changed grant counts at once.
    """
    return _compile(rule, actor.pk, actor.project_roles, connection.vendor)


@lru_cache(maxsize=2048)
def _compile(rule: Rule, user_id: int, roles: ProjectRoles, vendor: str) -> RawSQL | Sequence[Any]:
    actor = User(pk=user_id).remember_roles(roles)
    try:
        return RawSQL(*rule(actor).order_by().values("pk").query.sql_with_params())
    except EmptyResultSet:
        return ()
