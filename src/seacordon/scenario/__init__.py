"""A scenario's settings: their schema, their checks, and reading them from files."""
