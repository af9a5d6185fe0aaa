"""Event tables, from any source, as the histories that a program reads."""
