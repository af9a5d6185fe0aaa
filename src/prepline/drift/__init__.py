"""Compare new rows with the baseline that a fit took of the training rows."""
