"""The failures that end a command, each with its exit code."""


class OptimizeError(Exception):
    """Says what went wrong and, in `hint`, what would mend it."""

    exit_code: int

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class BadInput(OptimizeError):
    """The command, or a file that it names, is at fault."""

    exit_code = 2


class Unimportable(BadInput):
    """A module of the project's does not import in the sandbox."""


class Unavailable(OptimizeError):
    """Something that the job needs is out of reach: a sandbox, or the model."""

    exit_code = 3
