"""Tables and figures from DataFrames, the published figures and our recorded results."""

from pathlib import Path

#: The results that ship with the project, in the run store's format.
RECORDED = Path(__file__).parent / "recorded"
#: How many digits of a `system_id` or `treebank_id` follow "#" where versions are told apart.
SHORT_ID = 6
