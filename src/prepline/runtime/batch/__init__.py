"""Run a program on a table."""
