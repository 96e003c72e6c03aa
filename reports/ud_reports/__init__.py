"""Tables and figures from DataFrames, the published figures and our recorded results."""

from pathlib import Path

#: The results that ship with the project, in the run store's format.
RECORDED = Path(__file__).parent / "recorded"
