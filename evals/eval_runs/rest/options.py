"""The scoring options that several routes take."""

from typing import Any, Self
from uuid import UUID

from pydantic import ConfigDict, Field, ModelWrapValidatorHandler, model_validator

from evalplatform.api.bodies import Body
from evalplatform_sdk.lib.values import Json
from evalplatform_sdk.scoring.cases import Rules
from evalplatform_sdk.scoring.options import RunOptions, UserOptions


class OptionsBody(Body, UserOptions):
    model_config = ConfigDict(extra="ignore")

    judge_id: UUID | None = Field(None, description="Null is the project's default judge.")

    _names_require_all: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _note_require_all(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        body = handler(data)
        body._names_require_all = isinstance(data, dict) and "require_all" in data
        return body

    def new_options(self) -> Json:
        """For what has no earlier options to keep."""
        return self._options_given() | {"require_all": self.require_all}

    def changes_to(self, earlier: RunOptions) -> Json:
        """A client may send back the rules that it read. That does not turn `require_all` off."""
        given = self._options_given()
        rules = given.keys() & Rules.model_fields.keys() - {"require_all"}
        if not self._names_require_all and all(given[n] == getattr(earlier, n) for n in rules):
            given.pop("require_all", None)
        return given

    def _options_given(self) -> Json:
        return self.model_dump(
            mode="json", include=set(RunOptions.model_fields), exclude_unset=True
        )
