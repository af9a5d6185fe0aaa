"""Plain functions on values and arrays. They know nothing of programs, steps or tables."""
