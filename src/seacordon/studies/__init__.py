"""Whole jobs: run, evaluate, reproduce."""
