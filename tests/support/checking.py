"""An agent to check, whose revisions and cases a test can break."""

from collections import Counter

from evals.comparisons.services import checks
from tests.support import jobs
from tests.support.factories import AgentFactory, EvalRunFactory, RevisionFactory
from tests.support.scripted import chat_reply


class Desk:
    """A scripted model or service that echoes, apart from what `wrong` and `script` say."""

    def __init__(self):
        # Pairs of an instruction and a question. A service's instruction is "".
        self.wrong = set()
        # By question: replies to give first.
        self.script = {}
        self.asked = Counter()

    def __call__(self, request):
        first = request.messages[0]
        asked = first["content"] if first["role"] == "system" else "", request.prompt
        self.asked[asked] += 1
        if self.script.get(request.prompt):
            return self.script[request.prompt].pop(0)
        return chat_reply("No." if asked in self.wrong else request.prompt)

    def runs_of(self, instruction):
        return sum(count for (said, _), count in self.asked.items() if said == instruction)


def chat_revisions(owner, project, server, cases=6, spec=(), **eval_run_fields):
    """An eval run whose active revision is told "old", and a revision that is told "new"."""
    url, old, new = server.base_url, *({"instruction": w, **dict(spec)} for w in ("old", "new"))
    agent = AgentFactory(project=project, created_by=owner, revision__url=url, revision__spec=old)
    revision = RevisionFactory(agent=agent, url=url, spec=new)
    return EvalRunFactory(agent=agent, cases=cases, **eval_run_fields), revision


def service_revisions(owner, project, server, **spec):
    """The same, for two revisions behind one URL."""
    content = {
        "kind": "http",
        "url": server.url,
        "body": {"messages": [{"role": "user", "content": "{{input}}"}]},
        "output": "choices[0].message.content",
    }
    agent = AgentFactory(project=project, created_by=owner, revision=None)
    _, revision = (
        RevisionFactory(agent=agent, label=label, content=content | spec, llm_model=None)
        for label in ("old", "new")
    )
    return EvalRunFactory(agent=agent, cases=6), revision


def started(eval_run, revision, **keywords):
    keywords.setdefault("actor", eval_run.created_by)
    return checks.start_check(eval_run=eval_run, revision=revision, **keywords)


def ended(check):
    jobs.run_all()
    check.refresh_from_db()
    return check


def checked(eval_run, revision, **keywords):
    return ended(started(eval_run, revision, **keywords))


def recorded(eval_run):
    execution = checks.record_baseline(
        actor=eval_run.created_by, project=eval_run.project, source=eval_run
    )
    jobs.run_all()
    execution.refresh_from_db()
    return execution
