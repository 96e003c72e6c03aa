"""Tables and figures from DataFrames, the published figures and our recorded results."""
