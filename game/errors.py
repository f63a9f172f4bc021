"""The ways a command ends early through no fault of the code."""


class InputError(ValueError):
    """Bad input or surroundings. The message is one line that names the cause."""


class Failed(Exception):
    """The input was good, but some of the work could not be done."""


class Stopped(Exception):
    """A signal ended the run early, and it was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.exit_code = 128 + signal_number
