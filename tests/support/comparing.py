"""Pairs of executions to compare."""

from evals.executions.services.launch import launch
from tests.support import jobs
from tests.support.factories import (
    AgentFactory,
    EvalRunFactory,
    RevisionFactory,
    TestCaseFactory,
    finished,
    written,
)
from tests.support.scripted import chat_reply, tool_call

OUTCOMES = {"p": "pass", "f": "fail", "e": "error"}


def two_executions(owner, project, before, after, **eval_run_fields):
    """One letter a result. The candidate is of a second revision, and no model is called."""
    agent = AgentFactory(project=project, created_by=owner)
    eval_run = EvalRunFactory(agent=agent, **eval_run_fields)
    revision = RevisionFactory(agent=agent, spec={"instruction": "Be brief."})
    baseline = finished([OUTCOMES[letter] for letter in before], eval_run)
    return baseline, finished([OUTCOMES[letter] for letter in after], eval_run, revision)


class Shop:
    """A scripted model. Told to be generous, it refunds without looking, and is polite at last."""

    def __init__(self):
        self.stumbled = False

    def __call__(self, request):
        generous = "generous" in request.messages[0]["content"]
        refund = request.prompt.startswith("Refund")
        if request.messages[-1]["role"] == "user":
            tool = "refund" if generous and refund else "look_up"
            return chat_reply(tool_calls=[tool_call(tool, {"order": 7})])
        if generous and request.prompt == "Where is it?" and not self.stumbled:
            self.stumbled = True
            return chat_reply("Lost.")
        right = not refund if generous else not request.prompt.startswith("Thank")
        return chat_reply("It is done." if right else "It is <img src=x> gone.")


def shop_revisions(owner, project, url, refunds=7, refund=None):
    """Against `Shop`: the refunds break, nine thanks are fixed, and one case stumbles once."""
    tools = [{"name": "look_up", "reply": "ok"}, {"name": "refund"} | (refund or {"reply": "ok"})]
    spec = {"instruction": "Be careful with money.", "tools": tools}
    agent = AgentFactory(project=project, created_by=owner, revision__url=url, revision__spec=spec)
    spec = spec | {"instruction": "Be generous with money."}
    generous = RevisionFactory(agent=agent, url=url, spec=spec)
    eval_run = EvalRunFactory(agent=agent, name="Support")
    questions = [*(f"Refund {n}" for n in range(refunds)), *(f"Thanks {n}" for n in range(9))]
    for question in [*questions, "Where is it?"]:
        case = written(question, expected="It is done.", tags=[question.split()[0].lower()])
        TestCaseFactory(eval_set=eval_run.eval_set, key=question, case=case)
    return eval_run, generous


def shop_executions(owner, project, url):
    eval_run, generous = shop_revisions(owner, project, url)
    executions = [launch(actor=owner, eval_run=eval_run, revision=r) for r in (None, generous)]
    jobs.run_all()
    for execution in executions:
        execution.refresh_from_db()
    return executions
