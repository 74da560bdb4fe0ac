"""What a service raises. Each interface maps `code` to its own kind of answer, once."""


class DomainError(Exception):
    """A refusal with a stable code and a sentence for people."""

    code = "error"


class Invalid(DomainError):
    """A value is wrong in itself. `field` names it, as a dotted path."""

    code = "invalid"

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class Refused(DomainError):
    """The request is well formed but breaks a rule."""

    code = "refused"


class NotEvaluable(Refused):
    """The agent cannot be evaluated as it is set up."""

    code = "not_evaluable"


class Forbidden(DomainError):
    """The actor sees the record but may not do this to it."""

    code = "forbidden"


class EntitlementRequired(Forbidden):
    code = "entitlement_required"


class NotFound(DomainError):
    """The record is missing, or the actor may not see it."""

    code = "not_found"


class Conflict(DomainError):
    """The record's state forbids it."""

    code = "conflict"


class TooLarge(DomainError):
    code = "too_large"


class DatabaseUnavailable(DomainError):
    code = "database_unavailable"


class QueueUnavailable(DomainError):
    code = "queue_unavailable"


class InvalidToken(DomainError):
    """The credentials prove nothing: unknown, expired, revoked or wrongly signed."""

    code = "invalid_token"


class IssuerUnavailable(InvalidToken):
    """The token may be right, but its issuer's keys cannot be read just now."""
