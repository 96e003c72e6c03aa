"""Results as the DataFrames that `ud_reports` draws."""
