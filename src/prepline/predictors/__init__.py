"""Put a fitted model into a program: read it from its library, check the copy, and join it to the features."""
