"""Files that are never half-written, mixed with another run's, or able to run code."""
