"""Steps for values and rows that lie far from the rest."""
