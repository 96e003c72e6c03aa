"""Annotating new text with a trained system."""
