import json
import stat
import subprocess
import sys
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from evalplatform.cli.backups import backup, restore
from evalplatform_sdk.lib.errors import DomainError
from tests.support import releases
from tests.support.installation import ROOT, Installation
from tests.support.services import wait_until

PARTS = ("rows", "exports", "stored_keys")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A well-used embedded installation, and its backup."""
    installation = Installation(tmp_path_factory.mktemp("source"))
    releases.unpack(releases.VERSIONS[-1], installation)
    held = releases.contents(installation, *PARTS)
    assert len(held["exports"]) > 20 and held["stored_keys"]
    file = installation.folder / installation.run("backup", ".", check=0).stdout.strip()
    return SimpleNamespace(file=file, key=installation.folder / "data/secret_key", held=held)


def altered(file, target, change):
    """A copy of the backup. `change` takes and returns a member's name and bytes."""
    with ZipFile(file) as original, ZipFile(target, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, change(name, original.read(name)))
    return target


def as_values(exports):
    """PostgreSQL keeps an object's keys in an order of its own, and respells numbers."""
    return {
        name: [json.loads(line, parse_int=float) for line in text.rstrip().split("\n")]
        for name, text in exports.items()
        if name.endswith(".jsonl")
    }


def test_a_restored_backup_gives_identical_exports_and_a_failed_one_leaves_nothing(
    source, embedded, tmp_path
):
    assert stat.S_IMODE(source.file.stat().st_mode) == 0o600

    assert "--key-file" in embedded.run("restore", source.file, check=2).stderr
    cut = altered(
        source.file,
        tmp_path / "cut.zip",
        lambda name, data: data.partition(b"\n")[2] if name == "evals_jobresult.jsonl" else data,
    )
    assert "damaged" in embedded.run("restore", cut, "--drop-keys", check=2).stderr
    assert embedded.query("SELECT count(*) FROM accounts_user") == [(0,)]

    embedded.run("restore", source.file, "--key-file", source.key, check=0)
    assert "has data" in embedded.run("restore", source.file, check=2).stderr
    assert releases.contents(embedded, *PARTS) == source.held


@pytest.mark.team
def test_data_moves_to_postgres_and_comes_back_from_a_backup_there(source, team, postgres):
    team.run("restore", source.file, "--key-file", source.key, check=0)
    moved = releases.contents(team, *PARTS)
    assert moved["rows"] == source.held["rows"]
    assert moved["stored_keys"] == source.held["stored_keys"]
    assert as_values(moved["exports"]) == as_values(source.held["exports"])

    team.run("backup", "team.zip", check=0)
    url = postgres.create_database("restored", template="migrated")
    team.run("restore", "team.zip", check=0, DATABASE_URL=url)
    assert releases.contents(team, *PARTS, DATABASE_URL=url) == moved
    # A new row's id follows the restored ones.
    team.run("user", "add", "newcomer", "--role", "viewer", check=0, DATABASE_URL=url)


def test_an_older_backup_of_a_running_execution_is_migrated_and_waits_for_a_person(
    embedded, tmp_path, start_model
):
    older = [sys.executable, ROOT / "manage.py", "migrate", "admin", "zero", "--skip-checks"]
    subprocess.run(older, env=embedded.env, check=True, stdout=subprocess.DEVNULL)
    model = start_model(latency_ms=100)
    command = embedded.start("run", embedded.write_suite(model.url, 2000, concurrency=2))
    wait_until(lambda: model.stats["ok"] >= 20)
    embedded.run("backup", tmp_path / "live.zip", check=0)
    command.kill()

    fresh = Installation(tmp_path / "fresh")
    assert "now paused: 1" in fresh.run("restore", tmp_path / "live.zip", check=0).stdout
    assert fresh.query("SELECT count(*) FROM django_admin_log") == [(0,)]
    [(passes,)] = fresh.query("SELECT count(*) FROM evals_jobresult WHERE outcome = 'pass'")
    assert fresh.query("SELECT status, pass_count FROM evals_execution") == [("paused", passes)]
    assert fresh.query("SELECT count(*) FROM agents_transcript") == [(passes,)]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format": 2}, "A newer version made this backup"),
        ({"migrations": [["evals", "9999_later"]]}, "has the migration evals.9999_later"),
        ({"tables": "none"}, "damaged, or is not a backup"),
        (None, "damaged, or is not a backup"),
    ],
)
def test_what_cannot_be_restored_is_refused_with_the_cause(source, tmp_path, manifest, message):
    def change(name, data):
        return json.dumps(json.loads(data) | manifest) if name == "manifest.json" else data

    file = tmp_path / "backup.zip"
    if manifest:
        altered(source.file, file, change)
    else:
        file.write_bytes(source.file.read_bytes()[:-100])
    with pytest.raises(DomainError, match=message):
        CliRunner().invoke(restore, [str(file)], catch_exceptions=False)


def test_a_backup_replaces_no_file(tmp_path):
    (file := tmp_path / "cases.csv").write_text("mine")
    with pytest.raises(DomainError, match="exists"):
        CliRunner().invoke(backup, [str(file)], catch_exceptions=False)
    assert file.read_text() == "mine"
