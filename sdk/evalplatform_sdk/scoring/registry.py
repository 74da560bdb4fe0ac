"""The eval functions on offer: the built-in ones, and those that installed packages add."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from inspect import cleandoc
from typing import NamedTuple

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring import plugins
from evalplatform_sdk.scoring.protocol import EvalFunction
from evalplatform_sdk.scoring.user_functions import NotLoaded, user_name

logger = logging.getLogger(__name__)

# The module in `functions`, and the class, of each built-in function.
PLACES = {
    "exact_match": "text.ExactMatch",
    "contains": "text.Contains",
    "regex": "text.Regex",
    "numeric_match": "text.NumericMatch",
    "token_f1": "text.TokenF1",
    "similarity": "similarity.Similarity",
    "label": "labels.Label",
    "choice": "labels.Choice",
    "json_schema": "structure.JsonSchema",
    "json_match": "structure.JsonMatch",
    "json_fields": "fields.JsonFields",
    "retrieval": "retrieval.Retrieval",
    "tool_calls": "tools.ToolCalls",
    "forbidden_tools": "tools.ForbiddenTools",
    "injection": "injection.Injection",
    "final_state": "state.FinalState",
    "max_latency": "budgets.MaxLatency",
    "max_first_token": "budgets.MaxFirstToken",
    "max_cost": "budgets.MaxCost",
    "llm_as_judge": "judges.LlmAsJudge",
    "correctness": "rubrics.Correctness",
    "relevance": "rubrics.Relevance",
    "refusal": "rubrics.Refusal",
    "groundedness": "judges.Groundedness",
    "reference_judge": "judges.ReferenceJudge",
    "goal_met": "goals.GoalMet",
    "webhook": "webhook.Webhook",
}
# Plugins could have these ids before they were built in, and such a plugin keeps its id.
OPEN_TO_PLUGINS = (
    *("similarity", "label", "choice", "json_fields", "retrieval"),
    *("correctness", "relevance", "refusal"),
)


class _BuiltIn(Mapping[str, type[EvalFunction]]):
    """Imports a function when it is asked for, since most commands need few or none."""

    def __getitem__(self, function_id: str) -> type[EvalFunction]:
        module, name = PLACES[function_id].split(".")
        functions = import_module(f"evalplatform_sdk.scoring.functions.{module}")
        function: type[EvalFunction] = getattr(functions, name)
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(PLACES)

    def __len__(self) -> int:
        return len(PLACES)


BUILT_IN = _BuiltIn()


class FunctionInfo(NamedTuple):
    id: str
    name: str
    description: str
    llm: bool
    schema: Json


def lookup(function_id: str) -> type[EvalFunction]:
    # Built-in ones first: looking for plugins reads every installed package's metadata.
    is_taken = function_id in OPEN_TO_PLUGINS and function_id in plugins.installed()
    if function_id in PLACES and not is_taken:
        return BUILT_IN[function_id]
    if function_id in plugins.installed():
        return plugins.load(function_id)
    if user_name(function_id):
        return NotLoaded
    hint = suggest(function_id, [*BUILT_IN, *plugins.installed()])
    raise Invalid(f"There is no eval function {function_id!r}. {hint}")


def available() -> dict[str, type[EvalFunction]]:
    found = dict(BUILT_IN)
    for function_id in plugins.installed():
        try:
            found[function_id] = lookup(function_id)
        except Invalid as error:
            logger.warning("%s", error)
    return found


def describe() -> list[FunctionInfo]:
    return [_info(function_id, function) for function_id, function in available().items()]


@cache
def _info(function_id: str, function: type[EvalFunction]) -> FunctionInfo:
    name = function.title or function_id
    description = " ".join(cleandoc(function.__doc__ or "").split())
    schema = function.model_json_schema() | {"title": name, "description": description}
    return FunctionInfo(function_id, name, description, function.llm, schema)


def suggest(word: str, known: Iterable[str]) -> str:
    known = list(known)
    if nearest := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "It takes none."
