from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef


def disable_channels_of_former_members(apps: Any, schema_editor: Any) -> None:
    memberships = apps.get_model("accounts", "Membership").objects
    is_member = Exists(memberships.filter(project=OuterRef("project"), user=OuterRef("owner")))
    channels = apps.get_model("evals", "Channel").objects.using(schema_editor.connection.alias)
    channels.filter(~is_member, owner__is_superuser=False).update(enabled=False)


class Migration(migrations.Migration):
    dependencies = [("evals", "0008_private_sets")]

    operations = [
        migrations.RunPython(disable_channels_of_former_members, migrations.RunPython.noop)
    ]
