"""Steps that mark, report and fill missing values."""
