import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform_sdk.files.suite_file import load_suite
from evalplatform_sdk.files.variables import escape_variables, expand_variables
from evalplatform_sdk.lib.errors import Invalid

SUITE = """\
name: ${HOST}
agent:
  name: support
  instruction: Say ${KEY}
  params: {url: "${KEY}"}
  model:
    base_url: http://${HOST}/v1
    name: small
    headers: &shared {X-Key: "Bearer ${KEY}", X-Template: "$${KEY}"}
  tools:
    - {name: find, url: "http://${HOST}/find", headers: *shared}
    - {name: fixed, reply: {url: "${KEY}"}}
judge: {base_url: "http://${HOST}/judge", name: large}
functions:
  - {id: webhook, config: {url: "http://${HOST}/score"}}
cases:
  - input: ${KEY}
    metadata: {headers: *shared}
    functions: [{id: webhook, config: {url: "http://localhost/${KEY}"}}]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST", "localhost:9")
    monkeypatch.setenv("KEY", "a${HOST}\\1")

    def load(text=SUITE):
        (tmp_path / "suite.yaml").write_text(text)
        return load_suite(tmp_path / "suite.yaml")

    return load


def test_addresses_and_headers_read_the_environment_once(load):
    suite = load()

    model, tool = suite.agent.model, suite.agent.tools[0]
    assert [model.base_url, tool.url, suite.judge.base_url, suite.functions[0].config["url"]] == [
        f"http://localhost:9/{path}" for path in ("v1", "find", "judge", "score")
    ]
    assert model.headers == tool.headers == {"X-Key": "Bearer a${HOST}\\1", "X-Template": "${KEY}"}


def test_cases_prompts_and_bodies_stay_as_written(load):
    suite = load()

    [case], agent = suite.cases, suite.agent
    assert (suite.name, agent.instruction) == ("${HOST}", "Say ${KEY}")
    assert agent.params == agent.tools[1].reply == {"url": "${KEY}"}
    assert case.messages[0].content == "${KEY}"
    assert case.metadata["headers"]["X-Key"] == "Bearer ${KEY}"
    assert case.functions[0].config["url"] == "http://localhost/${KEY}"


def test_every_missing_or_empty_variable_is_named_with_the_first_ones_line(load, monkeypatch):
    monkeypatch.delenv("HOST")
    monkeypatch.setenv("KEY", "")

    with pytest.raises(Invalid, match=r"line 7: agent.model.base_url: set .* HOST, KEY\.$"):
        load()


def test_a_shells_default_is_refused_and_not_sent_as_text(load):
    with pytest.raises(Invalid, match=r"line 9: .*X-Key: write a variable as"):
        load(SUITE.replace("Bearer ${KEY}", "${KEY:-none}"))


@given(st.lists(st.sampled_from(["$", "{", "}", "${", "KEY", "${KEY}"])).map("".join))
def test_an_escaped_address_reads_back_as_it_was(text):
    suite = {"agent": {"url": text}}
    assert expand_variables(escape_variables(suite), {"KEY": "secret"}) == suite
