"""`check-system`: trying a plug-in on the demo release."""
