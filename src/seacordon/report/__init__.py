"""Offline HTML pages and figures, made from logs and JSON documents."""
