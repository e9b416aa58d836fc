"""Scenario settings, and the tasks built from them."""
