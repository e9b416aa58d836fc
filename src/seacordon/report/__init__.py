"""Offline HTML reports and their figures. Nothing here imports JAX, and only figures import matplotlib."""
