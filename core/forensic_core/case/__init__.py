"""What is stored: recordings, labels, the log, the cache and saved models."""
