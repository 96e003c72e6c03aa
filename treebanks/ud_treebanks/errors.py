"""The error that users see when their data is at fault."""


class DataError(Exception):
    """A treebank, file or source cannot be used. The message says why, and what to do."""


class RateLimited(DataError):
    """A server refuses requests for longer than is worth waiting."""


class NotOnMirror(DataError):
    """The mirrors that the user named work, and lack the treebank."""


class NotServed(DataError):
    """A server works, but does not have the file at that address."""
