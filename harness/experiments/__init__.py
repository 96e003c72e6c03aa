"""Whole experiments, as the commands and the API offer them: runs, sweeps, transfer."""
