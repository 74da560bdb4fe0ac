"""A suite that is fit to run in this process. Its faults are found before anything is called."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from evalplatform_sdk.files.suite import Suite
from evalplatform_sdk.lib.credentials import split_url
from evalplatform_sdk.lib.errors import Refused
from evalplatform_sdk.lib.outbound import NetworkPolicy
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.runtime.mcp.listing import list_tools
from evalplatform_sdk.runtime.replay import check_replayable
from evalplatform_sdk.runtime.specs import BaseAgent, Endpoint
from evalplatform_sdk.scoring.cases import fingerprint
from evalplatform_sdk.scoring.checks import check_cases
from evalplatform_sdk.scoring.digests import scoring_digests


class Plan:
    def __init__(self, suite: Suite, folder: Path) -> None:
        self.suite, self.folder = suite, folder
        needs = check_cases(suite, suite.cases)
        if needs.judge and not suite.judge:
            raise Refused('A function needs a judge. Give judge={"base_url": ..., "name": ...}.')
        self.judge = _endpoint(suite.judge) if needs.judge else None
        needs.check_judge(self.judge)
        simulates = needs.user_model and not suite.agent.is_recorded
        self.user_model = _endpoint(suite.user_model or suite.judge) if simulates else None
        if simulates and not self.user_model:
            raise Refused(
                'A case has a simulated user. Give user_model={"base_url": ..., "name": ...}.'
            )
        model = _endpoint(suite.agent.endpoint)
        self.models = [each for each in (model, self.judge, self.user_model) if each]
        priced = self.models if suite.max_cost else [model] if model and needs.cost else []
        if unpriced := [each.name for each in priced if not each.prices]:
            raise Refused(f"`max_cost` needs prices, and the model {unpriced[0]!r} has none.")
        self.has_reference = any(case.reference for case in suite.cases)
        if self.has_reference:
            check_replayable(suite.agent, suite.tool_mode)
        if suite.agent.tool_servers:
            self.suite = suite.model_copy(update={"agent": _with_mcp_tools(suite.agent, folder)})

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {case.key: fingerprint(case.dump()) for case in self.suite.cases}

    @cached_property
    def scoring(self) -> dict[str, str]:
        return self.scoring_if(any(case.functions for case in self.suite.cases))

    def scoring_if(self, has_case_functions: bool) -> dict[str, str]:
        suite = self.suite
        # A server digests a webhook once it has taken the keys out, and so must we.
        functions = [
            spec.model_copy(update={"config": _without_keys(spec.config, headers=False)})
            if spec.id == "webhook"
            else spec
            for spec in suite.functions
        ]
        options = suite.model_copy(update={"functions": functions})
        return scoring_digests(options, self.judge, has_case_functions, self.user_model)

    @cached_property
    def agent_spec(self) -> Json:
        """As a baseline file keeps it."""
        spec = self.suite.agent.model_dump(mode="json")
        return {"label": self.suite.label or None, **_without_keys(spec), "max_turns": None}


def _with_mcp_tools(agent: BaseAgent, folder: Path) -> BaseAgent:
    policy = NetworkPolicy.for_local_run(os.environ)
    servers = list_tools(agent.tool_servers, policy=policy, environ=os.environ, cwd=folder)
    agent = agent.model_copy(update={"mcp_servers": servers})
    agent.check()
    return agent


def _endpoint(model: Endpoint | str | None) -> Endpoint | None:
    if isinstance(model, str):
        raise Refused(
            f"The model {model!r} is only a name, which takes a server to look up. "
            "Give its `base_url` and `name`."
        )
    return model


def _without_keys(addressed: Json, *, headers: bool = True) -> Json:
    kept: dict[str, Any] = {}
    for key, value in addressed.items():
        if key in ("url", "base_url") and value:
            kept[key] = split_url(value)[0]
        elif key in ("model", "fallback_model") and value:
            kept[key] = _without_keys(value)
        elif key in ("tools", "mcp_servers") and "kind" in addressed:
            kept[key] = [_without_keys(tool) for tool in value]
        elif key == "headers":
            kept |= {key: {}} if headers else {}
        elif key != "secret_id":
            kept[key] = value
    return kept
