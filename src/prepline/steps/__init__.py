"""The steps, one module per family, and what they are written with."""
