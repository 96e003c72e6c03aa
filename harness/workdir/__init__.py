"""What a run is, and storing, selecting and importing its results."""
