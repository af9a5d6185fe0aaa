"""Features from what happened before a row's time."""
