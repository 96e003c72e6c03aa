"""What `harness report` joins: the run store, training and analysis, with `reports`."""
