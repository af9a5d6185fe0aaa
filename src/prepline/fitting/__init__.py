"""Recipes, and fitting them to a source of rows."""
