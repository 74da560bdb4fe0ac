"""The scoring options that several routes take."""

from uuid import UUID

from pydantic import ConfigDict, Field

from evalplatform.api.bodies import Body
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.options import RunOptions, UserOptions


class OptionsBody(Body, UserOptions):
    model_config = ConfigDict(extra="ignore")

    judge_id: UUID | None = Field(None, description="Null is the project's default judge.")

    def options_given(self) -> Json:
        return self.model_dump(
            mode="json", include=set(RunOptions.model_fields), exclude_unset=True
        )

    def new_options(self) -> Json:
        """For what has no earlier options to keep."""
        return self.options_given() | {"require_all": self.require_all}
