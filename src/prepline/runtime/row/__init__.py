"""Run a program on one row, with generated Python."""
