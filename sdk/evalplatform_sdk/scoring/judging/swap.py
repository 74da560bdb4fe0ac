"""Finds the judges among an eval run's functions, and gives one of them another prompt."""

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.text import listed
from evalplatform_sdk.scoring.function_set import build_entries
from evalplatform_sdk.scoring.options import RunOptions


def judge_prompts(options: RunOptions) -> dict[str, str]:
    """By function key."""
    entries = build_entries(options.functions, options.config)
    if not any(entry.function.llm for entry in entries):
        return {}
    from evalplatform_sdk.scoring.functions.judges import Judge  # Many suites have no judge.

    return {e.key: e.function.prompt for e in entries if isinstance(e.function, Judge)}


def judge_key(options: RunOptions, key: str) -> str:
    """The key may be left out when only one function is a judge."""
    keys = list(judge_prompts(options))
    if key in keys or (not key and len(keys) == 1):
        return key or keys[0]
    if not keys:
        raise Invalid("None of the functions is a judge with a prompt.", field="function")
    raise Invalid(f"Name the function that gets the prompt: {listed(keys)}.", field="function")


def position_of(options: RunOptions, key: str) -> int:
    return [entry.key for entry in build_entries(options.functions, options.config)].index(key)


def with_prompt(options: RunOptions, key: str, prompt: str) -> RunOptions:
    if not prompt:
        return options
    functions, position = list(options.functions), position_of(options, key)
    spec = functions[position]
    functions[position] = spec.model_copy(update={"config": spec.config | {"prompt": prompt}})
    return options.model_copy(update={"functions": functions})
