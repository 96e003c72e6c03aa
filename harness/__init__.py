"""An evaluation harness for dependency parsing."""
