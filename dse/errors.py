"""The errors that users see: one clear message and an exit status, never a traceback."""


class DseError(Exception):
    """A problem that the user can mend. The message says what is wrong and, where known, how to fix it."""

    exit_status = 2


class InputError(DseError):
    """Bad input: a file, an option or a value."""


class SetupError(DseError):
    """A fault that no other design would avoid: tool, licence, part, cluster or disk."""

    exit_status = 3
