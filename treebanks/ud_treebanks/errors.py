"""The error that users see when their data is at fault."""


class DataError(Exception):
    """A treebank, file or source cannot be used. The message says why, and what to do."""


class Unreachable(DataError):
    """No connection could be made, so asking the same server for another file is pointless."""


class NotServed(DataError):
    """A server works, but does not have the file at that address."""
