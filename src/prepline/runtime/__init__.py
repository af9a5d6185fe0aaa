"""Run a program: on a table, or on one row."""
