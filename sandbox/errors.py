"""How a sandbox, or an import inside one, fails."""


class SandboxError(Exception):
    """There is no sandbox, or it was lost for good."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class BadInterpreter(SandboxError):
    """The interpreter or the image that the user chose cannot be used."""


class LoadFailed(Exception):
    """Importing a version raised, hung or crashed."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class Cancelled(BaseException):
    """The job was called off. Like KeyboardInterrupt, it is nobody's failure."""


class LimitReached(Exception):
    """The time that the caller gave its jobs is over."""


class Lost(Exception):
    """The guest stopped answering. Another one can be started."""
