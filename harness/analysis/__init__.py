"""What lies behind a score: intervals, paired tests and error analysis."""
