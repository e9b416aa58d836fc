"""Offline HTML pages and figures, made from plain data: logs, JSON documents and arrays."""
