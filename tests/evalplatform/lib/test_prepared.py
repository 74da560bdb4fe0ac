from datetime import timedelta

import pytest
from django.contrib.sessions.backends import db
from django.db import connection

from agents.models import Agent
from evalplatform.accounts.models import Listing, Membership, rows_for
from evalplatform.accounts.sessions import SessionStore
from evalplatform.lib.prepared import rows_of
from tests.support.factories import AgentFactory

pytestmark = [pytest.mark.django_db, pytest.mark.postgres, pytest.mark.sqlite]


@pytest.mark.parametrize("pooler", [False, True])
def test_a_query_is_built_once_and_answers_for_the_values_and_rows_of_the_moment(
    project, settings, pooler
):
    settings.DATABASE_POOLER = pooler
    one, two = (AgentFactory(project=project, name=name) for name in ("100% $1", "it's"))
    built = []

    def named(ids, name, since):
        built.append(name)
        agents = Agent.objects.filter(pk__in=ids, name=name, created_at__gte=since)
        return agents.exclude(name__contains="%s").select_related("active_revision")

    def ask(name, ids=(one.pk, two.pk), since=one.created_at):
        return rows_of(named, ids=ids, name=name, since=since)

    [found] = ask("100% $1")
    assert (found, found.created_at) == (one, one.created_at)
    assert found.active_revision.content == one.active_revision.content
    assert ask("it's") == [two]
    assert ask("it's", since=two.created_at + timedelta(microseconds=1)) == ask("\0") == []
    Agent.objects.update(name="same")
    assert set(ask("same")) == {one, two}
    assert len(built) == 1
    assert (ask("same", ids=(two.pk,)), ask("same", ids=()), ask(None)) == ([two], [], [])
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT statement FROM pg_prepared_statements")
            kept = any('"created_at" >= ' in statement for (statement,) in cursor.fetchall())
        assert kept != pooler


def _names(actor):
    return Agent.objects.visible_to(actor).order_by("name").values_list("name", flat=True)


def test_a_prepared_rule_follows_each_actor_and_their_rights(project, admin, viewer):
    for name, mode in (("a", "public"), ("b", "private"), ("c", "public")):
        AgentFactory(project=project, name=name, rights_mode=mode)
    assert (rows_for(admin, _names), rows_for(viewer, _names)) == (["a", "b", "c"], ["a", "c"])
    listing = Listing(admin, _names)
    assert (len(listing), listing[1:3], listing[0]) == (3, ["b", "c"], "a")

    Membership.objects.filter(user=admin).update(role="viewer")
    Membership.objects.filter(user=viewer).delete()

    assert (rows_for(admin, _names), len(Listing(viewer, _names))) == (["a", "c"], 0)
    with pytest.raises(TypeError, match="give its id"):
        rows_of(_names, admin)


def test_a_session_that_django_stored_opens_until_it_expires():
    stored = db.SessionStore()
    stored["project"] = "Support"
    stored.create()
    assert SessionStore(stored.session_key)["project"] == "Support"

    stored.set_expiry(timedelta(seconds=-1))
    stored.save()

    expired = SessionStore(stored.session_key)
    assert (dict(expired), expired.session_key) == ({}, None)
