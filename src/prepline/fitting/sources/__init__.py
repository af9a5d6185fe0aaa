"""Where training rows come from: memory, streamed files or Spark."""
