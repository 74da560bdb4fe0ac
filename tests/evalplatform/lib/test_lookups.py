import pytest
from django.urls import reverse

from evals.models import EvalSet
from tests.support.api import Api

pytestmark = pytest.mark.postgres

NAMES = ["ÉCOLE", "Привет", "ΟΔΟΣ", "Ecole", "É_%", "Éa%"]


@pytest.fixture
def sets(admin, project):
    for name in NAMES:
        EvalSet.objects.create(name=name, project=project, created_by=admin)


@pytest.mark.parametrize(
    ("lookup", "text", "found"),
    [
        ("icontains", "école", ["ÉCOLE"]),
        ("icontains", "РИВ", ["Привет"]),
        ("icontains", "eco", ["Ecole"]),
        ("icontains", "é_", ["É_%"]),
        ("iexact", "οδος", ["ΟΔΟΣ"]),
        ("iexact", "é%", []),
        ("istartswith", "при", ["Привет"]),
        ("iendswith", "ИВЕТ", ["Привет"]),
    ],
)
def test_case_is_ignored_in_every_script_and_wildcards_stay_text(sets, lookup, text, found):
    assert [each.name for each in EvalSet.objects.filter((f"name__{lookup}", text))] == found


def test_the_api_the_console_and_the_admin_search_alike(sets, admin, project, client):
    found = Api(admin, project).list("set", q="привет")
    assert [each["name"] for each in found] == ["Привет"]
    admin.is_staff = admin.is_superuser = True
    admin.save()
    client.force_login(admin)
    for page in ("/sets", reverse("admin:evals_evalset_changelist")):
        html = client.get(page, {"q": "привет"}).text
        assert "Привет" in html
        assert "ÉCOLE" not in html
