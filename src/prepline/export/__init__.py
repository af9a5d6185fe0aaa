"""Translate a program for another engine: faithfully, or not at all."""
