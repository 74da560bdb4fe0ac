import pytest
from click.testing import CliRunner

from agents.models import Secret
from evalplatform.cli.rotate_key import rotate_key
from evalplatform.lib.key_file import add_key, read_keys
from evalplatform.operations.keys import reencrypt
from evalplatform_sdk.lib.credentials import Credentials
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.scoring.cases import FunctionSpec
from evalplatform_sdk.scoring.options import RunOptions
from evals.cases.services.function_secrets import seal_options
from evals.production.services.policy import masker_for

pytestmark = pytest.mark.postgres


def rotate(*arguments):
    return CliRunner().invoke(rotate_key, arguments, catch_exceptions=False).output


@pytest.fixture
def store(project, settings):
    def store(api_key, *, under):
        settings.ENCRYPTION_KEYS = [under]
        secret = Secret(project=project, slot=api_key, origin="https://example.com")
        secret.store(Credentials(api_key=api_key))
        return lambda: Secret.objects.get(pk=secret.pk).reveal().api_key

    return store


def test_after_a_rotation_only_the_new_key_opens_stored_keys(store, settings):
    read = store("sk-one", under="old")
    settings.ENCRYPTION_KEYS = ["new", "old"]
    assert rotate().endswith(": 1.\n")
    settings.ENCRYPTION_KEYS = ["new"]
    assert read() == "sk-one"
    settings.ENCRYPTION_KEYS = ["old"]
    with pytest.raises(Refused):
        read()


def test_what_no_key_opens_is_reported_and_kept_unless_it_is_to_be_dropped(store, settings):
    lost, known = store("sk-lost", under="forgotten"), store("sk-known", under="old")
    settings.ENCRYPTION_KEYS = ["new", "old"]
    with pytest.raises(Refused, match="left as they were: 1"):
        rotate()
    settings.ENCRYPTION_KEYS = ["new", "forgotten"]
    assert (lost(), known()) == ("sk-lost", "sk-known")

    settings.ENCRYPTION_KEYS = ["new"]
    reencrypt([Secret], drop_unreadable=True)
    assert (lost(), known()) == ("", "sk-known")


def test_a_generated_key_is_replaced_in_its_file(store, settings, tmp_path):
    settings.KEY_FILE = tmp_path / "secret_key"
    old = add_key(settings.KEY_FILE)
    read = store("sk-one", under=old)
    rotate("--generate")
    new, kept = read_keys(settings.KEY_FILE)
    settings.ENCRYPTION_KEYS = [new]
    assert (read(), kept) == ("sk-one", old)

    settings.ENCRYPTION_KEYS = ["from the environment", new]
    with pytest.raises(Refused, match="comes from the environment"):
        rotate("--generate")


def test_a_new_secret_key_changes_no_webhooks_config_and_no_masked_id(project, settings):
    config = {"url": "https://judge.invalid/", "headers": {"X-Key": "k3y"}}
    options = RunOptions(functions=[FunctionSpec(id="webhook", config=config)])

    def under(*keys):
        settings.SECRET_KEY, settings.ENCRYPTION_KEYS = keys[0], list(keys)
        return seal_options(project, options), masker_for(project).identifier("long" * 100)

    before = under("old")
    assert under("new", "old") == before
    rotate()
    assert under("new") == before
    # Without the old key nothing is refused, and the hashes cannot be worked out.
    assert under("unrelated")[1] != before[1]
