"""A key that 0.1.0 stored for a whole agent stays with the revisions that had it."""

import json
import sqlite3
from contextlib import closing
from uuid import uuid4

from evalplatform.lib.encryption import encrypt
from evalplatform_sdk.lib.credentials import origin_of
from evalplatform_sdk.lib.values import digest
from tests.support import releases
from tests.support.installation import Installation
from tests.support.scripted import ScriptedServer, chat_reply


def store_service(past, url):
    """Adds an agent with a key to the released database, in the rows that 0.1.0 writes for it."""
    agent, revision, secret = uuid4(), uuid4(), uuid4()
    content = {"kind": "http", "url": url, "secret_id": str(secret)}
    [(project, now)] = past.query(
        "SELECT id, created_at FROM accounts_project WHERE name='Default'"
    )
    tables = {
        "agents_agent": {"id": agent.hex, "name": "ours", "active_revision_id": revision.hex}
        | {"rights_mode": "public", "run_visibility": "all_viewers"},
        "agents_revision": {"id": revision.hex, "agent_id": agent.hex, "number": 1, "kind": "http"}
        | {"content": json.dumps(content), "digest": digest([content, None, ""])}
        | {"label": "", "description": ""},
        "agents_secret": {"id": secret.hex, "slot": f"agent:{agent}/service"}
        | {"origin": origin_of(url), "ciphertext": encrypt('{"headers": {"X-Key": "live"}}')},
    }
    with closing(sqlite3.connect(past.folder / "data/evalplatform.sqlite3")) as database, database:
        for table, row in tables.items():
            row |= {"project_id": project, "created_by_id": 1, "created_at": now, "updated_at": now}
            names, places = ", ".join(row), ", ".join(f":{name}" for name in row)
            database.execute(f"INSERT INTO {table} ({names}) VALUES ({places})", row)
    return revision.hex


def test_an_old_revision_keeps_its_key_and_still_matches_its_suite(tmp_path, settings):
    settings.ENCRYPTION_KEYS = [releases.KEY]
    past = Installation(tmp_path / "past")
    releases.unpack("0.1.0", past)
    with ScriptedServer(chat_reply("case 0")) as server:
        active = store_service(past, server.url)

        def revision_run_with(**address):
            agent = {"name": "ours", "kind": "http", "url": server.url, **address}
            past.run("run", past.write_suite(server.url, 1, agent=agent), check=0)
            return past.query("SELECT revision_id FROM evals_execution ORDER BY created_at")[-1][0]

        assert revision_run_with(headers={"X-Key": "trial"}) != active
        assert revision_run_with(headers={"X-Key": "live"}) == active
    assert [request.headers["X-Key"] for request in server.requests] == ["trial", "live"]
