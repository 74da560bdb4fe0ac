"""One project with an actor of every kind, and a private record of every kind."""

import json
import re
from contextlib import contextmanager
from http.cookies import SimpleCookie
from types import SimpleNamespace
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.test import Client
from django.urls import resolve

from agents.services.agents import create_agent
from agents.services.conversations import talk
from agents.services.language_models import create_language_model, set_default_judge
from agents.services.revisions import Draft
from evalplatform.accounts.models import Membership, ProjectRecord, User
from evalplatform.accounts.services.projects import ensure_project
from evalplatform.accounts.services.sharing import Grants, share
from evalplatform_sdk.scoring.cases import FunctionSpec
from evals.cases.services.references import add_transcripts
from evals.cases.services.sets import create_set
from evals.eval_runs.services import create_eval_run
from evals.executions.services.launch import launch, replay
from tests.access.table import SECRET, topics
from tests.support import jobs
from tests.support.api import token_for
from tests.support.scripted import chat_reply

ROLES = {
    "admin": "admin",
    "owner": "editor",
    "grantee": "editor",
    "reader": "reviewer",
    "member": "editor",
    "viewer": "viewer",
    "deactivated": "editor",
}
PRIVATE = (
    *("agent", "revision", "transcript", "eval_set", "case"),
    *("eval_run", "execution", "result", "replay"),
)
PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


def model_and_judge(request):
    if request.json["model"] == "judge":
        return chat_reply(f'{{"reasoning": "{SECRET}", "verdict": "pass", "score": 100}}')
    return chat_reply(f"A {SECRET} answer.")


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    jobs.pending.clear()


class World(SimpleNamespace):
    def __init__(self, server):
        self.server, self.client = server, Client()
        self.project = ensure_project("Ours")
        self.org = self.project.organization
        self._add_actors()
        self._add_models()
        self._add_private_records()
        for topic in topics().values():
            if hasattr(topic, "build"):
                topic.build(self)
        User.objects.filter(pk=self.deactivated.pk).update(is_active=False)

    @property
    def private_marks(self):
        return [SECRET, *(str(getattr(self, name).pk) for name in PRIVATE)]

    def fill(self, template, **instead):
        match template:
            case str():
                return PLACEHOLDER.sub(lambda m: instead.get(m[1]) or self._id(m[0]), template)
            case dict():
                return {self.fill(k): self.fill(v, **instead) for k, v in template.items()}
            case list():
                return [self.fill(item, **instead) for item in template]
        return template

    def resolve(self, row):
        return resolve(urlsplit(self.fill(row.path)).path)

    def ask(self, name, row, **instead):
        path, body = self.fill(row.path, **instead), self.fill(row.body, **instead)
        return self.send(name, row.method, path, body, as_api=row.is_api)

    def send(self, name, method, path, body=None, *, as_api):
        client, headers = self.client, {}
        client.cookies = SimpleCookie()
        if as_api and name in self.tokens:
            headers["Authorization"] = f"Bearer {self.tokens[name]}"
        elif name in self.sessions:
            client.cookies[settings.SESSION_COOKIE_NAME] = self.sessions[name]
        with rolled_back():
            if method == "POST" and not as_api:
                response = client.post(path, body or {})
            else:
                data = "" if body is None else json.dumps(body)
                response = client.generic(method, path, data, "application/json", headers=headers)
            response.said = response.getvalue().decode(errors="replace")
        return response

    def move_private_records_away(self):
        for model in apps.get_models():
            if issubclass(model, ProjectRecord):
                model._base_manager.filter(created_by=self.owner).update(project=self.elsewhere)

    def _id(self, placeholder):
        value = getattr(self, placeholder.strip("{}"), placeholder)
        return str(getattr(value, "pk", value))

    def _add_actors(self):
        self.tokens, self.sessions = {}, {}
        self.elsewhere = ensure_project("Nobody's")
        places = {name: (self.project, role) for name, role in ROLES.items()}
        places["stranger"] = ensure_project("Theirs"), "admin"
        for name, (project, role) in places.items():
            user = User.objects.create(username=name)
            Membership.objects.create(project=project, user=user, role=role)
            setattr(self, name, user)
            client = Client()
            client.force_login(user)
            self.sessions[name] = client.cookies[settings.SESSION_COOKIE_NAME].value
            self.tokens[name] = token_for(user)

    def _add_models(self):
        self.model, self.judge = (
            create_language_model(
                actor=self.admin, project=self.project, name=name, base_url=self.server.base_url
            )
            for name in ("model", "judge")
        )
        set_default_judge(actor=self.admin, model=self.judge)

    def _add_private_records(self):
        own = {"actor": self.owner, "project": self.project, "name": SECRET}
        draft = Draft(spec={"kind": "chat", "instruction": SECRET}, llm_model=self.model)
        self.agent = self._shared(create_agent(**own, draft=draft))
        self.revision = self.agent.active_revision
        turn = talk(actor=self.owner, agent=self.agent, message=f"A {SECRET} question?")
        list(turn)
        self.transcript = self.agent.transcripts.get()
        self.eval_set = create_set(**own, agent=self.agent)
        add_transcripts(actor=self.owner, eval_set=self.eval_set, transcripts=[self.transcript])
        self.case = self.eval_set.cases.get()
        functions = [FunctionSpec(id="reference_judge").dump()]
        self.eval_run = self._shared(
            create_eval_run(**own, agent=self.agent, eval_set=self.eval_set, functions=functions)
        )
        self.execution = launch(actor=self.owner, eval_run=self.eval_run)
        self.replay = replay(actor=self.owner, revision=self.revision, eval_set=self.eval_set)
        jobs.run_all()
        self.execution.refresh_from_db()
        self.replay.refresh_from_db()
        self.result = self.execution.results.get()
        assert self.result.outcome == "pass", self.result.reason

    def _shared(self, record):
        rights = {self.grantee.pk: "write", self.deactivated.pk: "write", self.reader.pk: "read"}
        share(actor=self.owner, record=record, rights_mode="users", grants=Grants(users=rights))
        return record
