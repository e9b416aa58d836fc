"""Whole jobs: run, evaluate, train and inspect, here or on other machines."""
