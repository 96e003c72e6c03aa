"""The errors that are shown to the user as a message, without a traceback."""


class HarnessError(Exception):
    """Something the user can fix. The message names the bad value, its source and the way out."""


class UsageError(HarnessError):
    """Arguments that are wrong whatever the data. The command line exits with status 2."""
