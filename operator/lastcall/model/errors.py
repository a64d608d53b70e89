"""Failures that reach the user as a message and an exit code, never as a traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class LastcallError(Exception):
    exit_code: int

    def __init__(self, message: str, *, output: str = "") -> None:
        super().__init__(message)
        self.output = output
        """What another program said about it. That may hold secrets, so it goes to the CLI's stderr alone."""


class InputError(LastcallError):
    """Wrong usage or input."""

    exit_code = 2


class EnvironmentFailedError(LastcallError):
    """The cluster, the machine or the service was in no state to give an answer."""

    exit_code = 3


def describe_invalid(error: "ValidationError") -> str:
    """Name each wrong field, without its value: that may be a secret."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors()
    )
