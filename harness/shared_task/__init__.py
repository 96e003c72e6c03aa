"""Tasks: their data, and what their organisers and participants do."""
