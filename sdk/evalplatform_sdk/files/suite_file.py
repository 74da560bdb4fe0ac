"""Reads a suite file, and the case file that it names."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from evalplatform_sdk.files.columns import JSON_PARTS, PARTS, nearest
from evalplatform_sdk.files.conform import (
    KeyPath,
    PathError,
    build,
    check_keys,
    conform,
    path_error,
)
from evalplatform_sdk.files.fields import check_functions, read_functions
from evalplatform_sdk.files.file_sources import Folder
from evalplatform_sdk.files.matrix import SuiteMatrix, combinations, varied
from evalplatform_sdk.files.reader import Choices, cases_of, open_table
from evalplatform_sdk.files.recorded import AnswerColumns, read_recorded
from evalplatform_sdk.files.scalars import as_text, is_null
from evalplatform_sdk.files.source import decode, located, read_path
from evalplatform_sdk.files.suite import Name, Suite, SuiteChatAgent
from evalplatform_sdk.files.suite_drafts import DraftingSuite, SuiteDraft
from evalplatform_sdk.files.suite_warnings import find_warnings
from evalplatform_sdk.files.table import Record, Table, placed
from evalplatform_sdk.files.variables import expand_variables
from evalplatform_sdk.files.yaml_reader import line_of, parse_yaml
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Json, Value, digest
from evalplatform_sdk.runtime.specs import KINDS, BaseAgent, RecordedAgent
from evalplatform_sdk.scoring.cases import FunctionSpec, pack_cases
from evalplatform_sdk.scoring.user_functions import load_case_functions, load_function

S = TypeVar("S")

AGENT_KINDS: dict[str, type[Value]] = {
    **{name: kind for name, kind in KINDS.items() if not kind.is_uploaded},
    "chat": SuiteChatAgent,
    "recorded": AnswerColumns,
}
DERIVED = {"agent_name", "answers", "warnings"}
SUITE_KEYS = [key for key in Suite.model_fields if key not in DERIVED] + ["draft"]
INLINE_KEYS = ["reference_run" if part == "reference" else part for part in PARTS]


class AgentIdentity(Value):
    name: Name
    kind: str = "chat"
    label: str = ""


def load_suite(path: Path | str) -> Suite:
    """The suite, or an `Invalid` that names the file, the line and the cause.

    It reads this process's environment and runs the scorers' files, so a server never calls it.
    """
    found = load_suite_or_matrix(path)
    if isinstance(found, SuiteMatrix):
        raise Invalid(
            f"{path}: only `evalplatform run` takes a suite with a `matrix`. "
            "Put the variant that you chose in `agent`, and leave `matrix` out."
        )
    return found


def load_suite_or_matrix(path: Path | str, *, packed: bool = False) -> Suite | SuiteMatrix:
    """A large `packed` suite's cases are no list. They can be read in order, but not dumped."""
    return _load(Path(path), partial(_read_suite_or_matrix, packed=packed))


def load_drafting_suite(path: Path) -> DraftingSuite:
    """What `evalplatform generate` needs of a suite, whose cases it does not read."""
    return _load(path, _read_drafting)


def _read_suite_or_matrix(document: Any, path: Path, *, packed: bool) -> Suite | SuiteMatrix:
    if isinstance(document, dict) and "matrix" in document:
        return _read_matrix(document, path)
    return read_suite(expand_variables(document, os.environ), path, packed=packed)


def _load(path: Path, read: Callable[[Any, Path], S]) -> S:
    with located(str(path)):
        document = parse_yaml(decode(read_path(path)))
        if is_null(document):
            raise Invalid("is empty.")
    try:
        return read(document, path)
    except PathError as error:
        line = line_of(document, error.path)
        raise Invalid(f"{path}: line {line}: {error}", field=error.field) from None


def _read_matrix(document: Json, path: Path) -> SuiteMatrix:
    shared = {key: value for key, value in document.items() if key != "matrix"}
    agent = document.get("agent")
    if not isinstance(agent, dict):
        raise PathError(("agent",), "give the agent that the matrix varies.")
    suite = None
    variants: list[Json] = []
    for name, values in combinations(document["matrix"]):
        try:
            own = expand_variables(shared | {"agent": varied(agent, values)}, os.environ)
            # The cases are read once, unless the answers are read with them.
            if suite is None or suite.answers:
                suite = read_suite(own, path)
                variants.append({"name": name, "agent": suite.agent, "answers": suite.answers})
            else:
                variants.append({"name": name, "agent": _agent(own["agent"])[1]})
        except PathError as error:
            raise _in_matrix(error, values) from None
    return SuiteMatrix.parse({"suite": suite, "variants": variants})


def _in_matrix(error: PathError, values: Json) -> PathError:
    """A fault in a value that the matrix gave is at the matrix's line, not the agent's."""
    for key in values:
        if f"{error.field}.".startswith(f"agent.{key}."):
            return PathError(("matrix", key), str(error).removeprefix(f"agent.{key}: "))
    return error


def read_suite(document: Any, path: Path, *, packed: bool = False) -> Suite:
    """From a parsed file, or from values in Python, whose `cases` may be a `Table`."""
    check_keys(document, SUITE_KEYS)
    for key in ("name", "agent", "cases"):
        if is_null(document.get(key)):
            raise PathError((), f"`{key}` is missing.")
    if not is_null(document.get("draft")):
        build(SuiteDraft, document["draft"], ("draft",))
    apart = ("agent", "cases", "functions", "draft")
    values = conform({k: v for k, v in document.items() if k not in apart}, Suite)
    shared = values["config"] if isinstance(values.get("config"), dict) else {}
    values["functions"] = _functions(document, shared, (), path.parent)
    for index, case in enumerate(document["cases"] if isinstance(document["cases"], list) else ()):
        _functions(case, shared, ("cases", index), path.parent)
    identity, agent = _agent(document["agent"])
    values |= {"agent_name": identity.name, "agent": agent}
    values.setdefault("label", identity.label)
    values |= _cases(document["cases"], path, agent if isinstance(agent, AnswerColumns) else None)
    with located(str(path)):
        loaded = (load_case_functions(case, path.parent) for case in values["cases"])
        cases = pack_cases(loaded) if packed else list(loaded)
    # They are valid already, and validating them again would unpack them.
    values["cases"] = cases[:1]
    try:
        suite = Suite.model_validate({"repeats": _recorded_repeats(values) or 1} | values)
    except ValidationError as error:
        raise path_error(error, document) from None
    if suite.answers and suite.repeats != (recorded := _recorded_repeats(values)):
        raise PathError(("repeats",), f"the recorded answers give {recorded}. Leave it out.")
    suite = suite.model_copy(update={"cases": cases})
    return suite.model_copy(update={"warnings": [*suite.warnings, *find_warnings(suite)]})


def _read_drafting(document: Any, path: Path) -> DraftingSuite:
    document = expand_variables(document, os.environ)
    check_keys(document, [*SUITE_KEYS, "matrix"])
    identity, agent = _agent(document.get("agent"))
    keys = ("name", "draft", "judge", "rights_mode")
    given = {key: document[key] for key in keys if not is_null(document.get(key))}
    suite = build(DraftingSuite, given | {"agent_name": identity.name})
    return suite.model_copy(update={"agent": agent}) if isinstance(agent, BaseAgent) else suite


def _functions(owner: Any, shared: Json, path: KeyPath, folder: Path) -> list[FunctionSpec]:
    """Those of the suite or of an inline case, checked here, where their lines are known."""
    if not isinstance(owner, dict) or is_null(owner.get("functions")):
        return []
    path = (*path, "functions")
    try:
        specs = read_functions(owner["functions"], path)
    except PathError:
        raise
    except Invalid as error:
        raise PathError(path, str(error)) from None
    for position, spec in enumerate(specs):
        try:
            specs[position] = load_function(spec, folder)
        except Invalid as error:
            raise PathError((*path, position), str(error)) from None
    check_functions(specs, shared, lambda position: (*path, position))
    return specs


def _recorded_repeats(values: Json) -> int:
    return len(next(iter(values.get("answers", {}).values()), []))


def _agent(node: Any) -> tuple[AgentIdentity, Value]:
    path: KeyPath = ("agent",)
    if not isinstance(node, dict):
        raise PathError(path, "give its `name`, its `kind` and what that kind needs.")
    kind = as_text(node.get("kind", "chat"))
    if kind not in AGENT_KINDS:
        raise PathError((*path, "kind"), f"unknown kind `{kind}`. {nearest(kind, AGENT_KINDS)}")
    spec, shared = AGENT_KINDS[kind], AgentIdentity.model_fields
    for key in node:
        owners = [name for name, other in AGENT_KINDS.items() if key in other.model_fields]
        if owners and kind not in owners and key not in shared:
            raise PathError((*path, key), f"this is a key of `kind: {owners[0]}`, not of `{kind}`.")
    check_keys(node, dict.fromkeys([*shared, *spec.model_fields]), path)
    identity = build(AgentIdentity, {k: v for k, v in node.items() if k in shared}, path)
    agent = build(spec, {k: v for k, v in node.items() if k not in shared}, path)
    try:
        if isinstance(agent, BaseAgent):
            agent.check()
    except Invalid as error:
        raise PathError((*path, error.field or ""), str(error)) from None
    return identity, agent


def _cases(node: Any, path: Path, answers: AnswerColumns | None) -> Json:
    answer_columns = [column for _, column in answers or () if column]
    if answers and not (answers.output or answers.messages):
        answer_columns.append("output")
    if isinstance(node, Table):
        choices, table = Choices(), node
    elif isinstance(node, list):
        choices = Choices()
        table = _inline_table(node, path, answer_columns)
    else:
        path, choices = _case_file(node, path.parent)
        with located(str(path)):
            table = open_table(read_path(path), path.name, choices, path.parent)
    with located(str(path)):
        if answers is None:
            found = cases_of(table, choices)
            return {"cases": found.cases, "warnings": found.warnings}
        cases, runs = read_recorded(table, choices, answers)
    answers_digest = digest({key: [run.dump() for run in each] for key, each in runs.items()})
    agent = RecordedAgent(answers_digest=answers_digest)
    return {"cases": cases, "answers": runs, "agent": agent, "warnings": table.warnings}


def _inline_table(items: list[Any], path: Path, answer_columns: list[str]) -> Table:
    if not items:
        raise PathError(("cases",), "give at least one case.")
    for index, item in enumerate(items):
        check_keys(item, ["input", *INLINE_KEYS, *answer_columns], ("cases", index))
        if not item.keys() & {"input", "user"} and not answer_columns:
            raise PathError(("cases", index), "`input` is missing.")
    with located(str(path)):
        table = Table.of(Record(place, item) for place, item in placed(items))
    # A suite has no stray columns, so here these keys are never metadata.
    table.preset = {
        p: p for p in (*JSON_PARTS, "files") if p in table.columns and p not in answer_columns
    }
    table.source = Folder(path.parent, confined=False)
    return table


def _case_file(node: Any, folder: Path) -> tuple[Path, Choices]:
    node = {"file": node} if isinstance(node, str) else node
    check_keys(node, ["file", "sheet", "encoding", "header_row", *PARTS], ("cases",))
    given = {key: "" if is_null(value) else as_text(value) for key, value in node.items()}
    if not given.get("file"):
        raise PathError(("cases",), "give a list of cases, or the `file` that holds them.")
    path = folder / given.pop("file")
    if not path.is_file():
        raise PathError(
            ("cases", "file"), f"there is no file {path}. Paths start at the suite file."
        )
    sheet, encoding = given.pop("sheet", ""), given.pop("encoding", "")
    if not (row := given.pop("header_row", "0")).isdecimal() or len(row) > 9:
        raise PathError(("cases", "header_row"), "give the number of a row, such as 3.")
    return path, Choices(columns=given, sheet=sheet, encoding=encoding, header_row=int(row))
