"""What to draft cases from, and how many: a suite's `draft` key, and the same options elsewhere."""

from typing import Literal

from pydantic import Field

from evalplatform_sdk.files.suite import Name, SuiteAgent
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.runtime.specs import Endpoint

DEFAULT_COUNT, MAX_COUNT = 20, 500


class DraftCaps(Value):
    max_cost: float | None = Field(default=None, gt=0, description="In dollars.")
    max_tokens: int | None = Field(default=None, gt=0, le=10**15)


class DraftOptions(DraftCaps):
    count: int = Field(default=DEFAULT_COUNT, ge=1, le=MAX_COUNT, description="The most to write.")
    guidance: str = Field(default="", max_length=2000, description="Such as who the users are.")


class SuiteDraft(DraftOptions):
    # Files and folders, whose paths start at the suite file.
    documents: list[str] | str = Field(default_factory=list)
    # Whether its instruction and tools are sources. By default, only if there is no document.
    agent: bool | None = None
    model: Endpoint | str | None = None


class DraftingSuite(Value):
    """The part of a suite that drafting needs. It may have no case yet."""

    name: Name
    agent_name: Name
    # None for recorded answers.
    agent: SuiteAgent | None = None
    draft: SuiteDraft = Field(default_factory=SuiteDraft)
    judge: Endpoint | str | None = None
    rights_mode: Literal["public", "private"] | None = None
