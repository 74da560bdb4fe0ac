from importlib import import_module

from django.apps import apps
from django.db import connection

from evals.models import Channel
from tests.support.factories import UserFactory


def test_only_the_channels_of_former_members_are_switched_off(project, editor):
    owners = {"member": editor, "former": UserFactory(), "owner": UserFactory(is_superuser=True)}
    for name, owner in owners.items():
        Channel.objects.create(project=project, owner=owner, name=name, kind="slack")
    migration = import_module("evals.migrations.0009_channels_of_former_members")
    migration.disable_channels_of_former_members(apps, connection.schema_editor())
    assert Channel.objects.get(enabled=False).name == "former"
