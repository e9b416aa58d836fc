"""The closed loop, played in batches, and what is measured on it."""
