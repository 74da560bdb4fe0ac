"""A new embedded database is made from the models, and must equal a migrated one.

If this fails for a new migration, that migration does something that a new installation would
skip. Put it in the models, or in a `post_migrate` receiver that `_create_schema` calls too.
"""

import re
import subprocess
import sys

from tests.support.installation import ROOT, Installation

QUERIES = {
    "columns": """SELECT m.name, c.name, lower(c.type), c."notnull", c.pk, c.dflt_value
       FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'""",
    "indexes": """SELECT m.name, i."unique", i.partial, group_concat(c.name)
       FROM sqlite_master m, pragma_index_list(m.name) i, pragma_index_info(i.name) c
       WHERE m.type = 'table' GROUP BY i.name""",
    "keys": """SELECT m.name, k."from", k."table"
       FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE m.type = 'table'""",
    "triggers and views": "SELECT sql FROM sqlite_master WHERE type IN ('trigger', 'view')",
}
# These fill themselves, in an order and at a time of their own.
ROWS = {
    "django_migrations": "SELECT app, name FROM django_migrations",
    "django_content_type": "SELECT app_label, model FROM django_content_type",
    "auth_permission": "SELECT codename, name FROM auth_permission",
}


def contents(installation):
    tables = installation.query(
        "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name <> 'sqlite_sequence'"
    )
    queries = QUERIES | {name: f"SELECT * FROM {name}" for name, _ in tables} | ROWS
    found = {name: sorted(installation.query(sql), key=repr) for name, sql in queries.items()}
    checks = {name: sorted(re.findall(r'CONSTRAINT "(\w+)" CHECK', sql)) for name, sql in tables}
    return found | {"checks": checks}


def test_a_new_database_has_the_tables_and_the_rows_of_a_migrated_one(embedded, tmp_path):
    migrated = Installation(tmp_path / "migrated")
    command = [sys.executable, ROOT / "manage.py", "migrate", "--skip-checks"]
    subprocess.run(command, env=migrated.env, check=True)

    assert contents(embedded) == contents(migrated)
