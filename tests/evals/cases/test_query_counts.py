from evals.cases.services.cases import update_case
from evals.cases.services.references import add_transcripts
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    EvalSetFactory,
    RevisionFactory,
    TestCaseFactory,
    TranscriptFactory,
    finished,
    written,
)
from tests.support.pages import queries


def test_more_records_cost_the_authoring_pages_no_more_queries(client, project, admin):
    client.force_login(admin)
    eval_run = EvalRunFactory(project=project, cases=1)
    agent, eval_set, case = eval_run.agent, eval_run.eval_set, eval_run.eval_set.cases.get()
    transcript = TranscriptFactory(agent=agent)
    revision = RevisionFactory(agent=agent)

    def grow(number):
        update_case(actor=admin, test_case=case, case=written(tags=[f"tag {number}"]))
        TestCaseFactory(eval_set=eval_set, case=written())
        outcomes = ["fail"] * eval_set.cases.count()
        finished(outcomes, eval_run, RevisionFactory(agent=agent))
        finished(outcomes, eval_run, revision)
        finished(outcomes, EvalRunFactory(agent=agent, eval_set=eval_set))
        finished(agent=AgentFactory(project=project))
        kept = [transcript, TranscriptFactory(agent=agent)]
        add_transcripts(actor=admin, eval_set=EvalSetFactory(project=project), transcripts=kept)

    pages = {
        "/settings": ["/models", "/models/new", f"/models/{revision.llm_model_id}", "/budget"],
        "/agents": ["", "/new"],
        agent.get_absolute_url(): ["", "/revisions/new", "/rename"],
        revision.get_absolute_url(): ["", "/chat"],
        "/transcripts": ["", "?trigger=eval", f"/{transcript.pk}"],
        "/transcripts/": [f"{use}?id={transcript.pk}" for use in ("add", "replay", "score")],
        "/sets": ["", "/new"],
        eval_set.get_absolute_url(): ["", "/edit", "/cases/new", "/duplicates"],
        case.get_absolute_url(): ["", "/edit"],
        "/eval-runs": ["", "/new"],
        eval_run.get_absolute_url(): ["", "/edit", "/launch"],
    }
    paths = [start + end for start, ends in pages.items() for end in ends]
    grow(0)
    few = {path: queries(client, path) for path in paths}
    for number in (1, 2):
        grow(number)
    assert {path: queries(client, path) for path in paths} == few
