"""Figures, drawn once for both the HTML report and files."""
