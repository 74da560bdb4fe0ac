import pytest
import requests

from tests.support.graphql import Graphql

pytestmark = pytest.mark.team


def test_every_interface_answers_503_in_its_own_form_and_recovers(team, postgres):
    team.run("user", "add", "ada", "--role", "admin", check=0)
    graphql = Graphql(team.run("token", "ada", check=0).stdout.split()[-1])
    graphql.url = url = team.serve(EVALPLATFORM_WEB_PROCESSES="1").url

    def get(path, **options):
        return requests.get(url + path, timeout=60, **options)

    postgres.stop()
    try:
        rest = get("/api/v1/whoami", headers=graphql.headers)
        page = get("/", cookies={"sessionid": "a" * 32})
        assert graphql.refusal("{ __typename }", 503)[0] == "DATABASE_UNAVAILABLE"
    finally:
        postgres.start()

    message = "The database is busy or down. Try again shortly."
    assert (rest.status_code, rest.json()) == (503, {"detail": message})
    assert page.status_code == 503 and message in page.text
    assert get("/api/v1/whoami", headers=graphql.headers).status_code == 200
