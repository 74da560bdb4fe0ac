"""A suite as plain values: what a suite file holds once its case file has been read."""

from typing import Annotated, Literal, Self

from pydantic import Field

from evalplatform_sdk.files.keys import assign_keys
from evalplatform_sdk.runtime.attachments import File
from evalplatform_sdk.runtime.messages import Run, files_of
from evalplatform_sdk.runtime.specs import (
    ChatAgent,
    CommandAgent,
    Endpoint,
    HttpAgent,
    RecordedAgent,
)
from evalplatform_sdk.scoring.cases import Case
from evalplatform_sdk.scoring.options import UserOptions
from evalplatform_sdk.scoring.probes import ProbeOptions, make_probes, probes_name

Name = Annotated[str, Field(min_length=1, max_length=255)]


class SuiteChatAgent(ChatAgent):
    # A bare name picks one of the project's stored models.
    model: Endpoint | str  # type: ignore[assignment]


SuiteAgent = Annotated[
    SuiteChatAgent | HttpAgent | CommandAgent | RecordedAgent, Field(discriminator="kind")
]


class Suite(UserOptions):
    name: Name
    agent_name: Name
    agent: SuiteAgent
    label: str = Field(default="", max_length=255)
    cases: list[Case] = Field(min_length=1)
    # For a `recorded` agent: by case key, one run for each repeat.
    answers: dict[str, list[Run]] = Field(default_factory=dict)
    judge: Endpoint | str | None = None
    # Plays the user in the cases that have one. By default the judge does.
    user_model: Endpoint | str | None = None
    probes: ProbeOptions = Field(default_factory=ProbeOptions)
    rights_mode: Literal["public", "private"] | None = None
    # What the user should know about how the files were read.
    warnings: list[str] = Field(default_factory=list)

    @property
    def files(self) -> list[File]:
        """Those of its cases and of its recorded answers."""
        runs = (run for each in self.answers.values() for run in each)
        answered = files_of(message for run in runs for message in run.messages)
        return [*(file for case in self.cases for file in case.files), *answered]

    def as_probes(self) -> Self:
        """The suite of this one's injection probes. It has a set and an eval run of its own."""
        made = make_probes(self.agent, self, assign_keys(self.cases), self.probes)
        changes = {
            "name": probes_name(self.name),
            "cases": made.cases,
            "warnings": [*self.warnings, *made.warnings],
        }
        return self.model_copy(update=dict(made.options) | changes)
