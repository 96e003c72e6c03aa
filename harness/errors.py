"""The error that is shown to the user as a message, without a traceback."""


class HarnessError(Exception):
    """Something the user can mend. The message names the bad value, its source and the way out."""
