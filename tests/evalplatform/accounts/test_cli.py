import pytest
from click.testing import CliRunner

from evalplatform.accounts.cli.token import token
from evalplatform.accounts.cli.user import user
from evalplatform.accounts.models import Membership, Organization, User
from evalplatform.accounts.services.bearer import InvalidToken, authenticate
from evalplatform_sdk.lib.errors import DomainError


def run(command, line):
    result = CliRunner().invoke(command, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.removesuffix("\n")


def test_the_real_command_prints_a_link_and_a_token_alone_on_stdout(embedded):
    added = embedded.run("user", "add", "reviewer", "--role", "reviewer", check=0)
    assert added.stdout.startswith("http://") and "/sign-in/" in added.stdout
    (secret,) = embedded.run("token", "reviewer", check=0).stdout.splitlines()
    assert secret.startswith("evp_")
    assert "user add" in embedded.run("token", "nobody", check=2).stderr


def test_a_user_joins_the_owners_project_or_a_new_organizations(db, client):
    link = run(user, "add reviewer --role reviewer --email reviewer@example.com")
    assert client.get(link[link.index("/sign-in") :]).url == "/"
    run(user, "add reviewer --role editor")
    run(user, "add reviewer --role admin --org Second")
    joined = Membership.objects.filter(user__email="reviewer@example.com")
    assert dict(joined.values_list("project__organization__name", "role")) == {
        "Default": "editor",
        "Second": "admin",
    }
    assert [*authenticate(run(token, "reviewer")).project_roles.by_project.values()] == ["editor"]
    assert [
        *authenticate(run(token, "reviewer --org Second")).project_roles.by_project.values()
    ] == ["admin"]


@pytest.mark.parametrize("line", ["'two words'", "reviewer --email nonsense", "reviewer --org ' '"])
def test_a_refused_user_leaves_nothing_behind(db, line):
    with pytest.raises(DomainError):
        run(user, f"add --role viewer --org Second {line}")
    assert (User.objects.count(), Organization.objects.count()) == (0, 0)


def test_a_linked_subject_works_until_its_user_is_deactivated(db, issuer):
    run(user, "add reviewer --role reviewer")
    run(user, f"link reviewer --issuer {issuer.url} --subject 7")
    run(user, "deactivate reviewer")
    with pytest.raises(InvalidToken):
        authenticate(issuer.token(sub="7"))
    run(user, "reactivate reviewer")
    assert authenticate(issuer.token(sub="7")).username == "reviewer"
