"""Models on disk: their keys, files, records and locks."""
