"""Events held in order of key and time, and the statistics of ranges of them."""
