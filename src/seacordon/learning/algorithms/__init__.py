"""Losses and their updates. None of them knows about boats."""
