"""A fixed suite of tasks on which controllers are compared."""
