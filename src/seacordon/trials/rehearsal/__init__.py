"""Simulated boats in another process, which speak MAVLink as real ones do."""
