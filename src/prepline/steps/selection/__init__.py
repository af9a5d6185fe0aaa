"""Steps that keep few features of many, or combine them into few."""
