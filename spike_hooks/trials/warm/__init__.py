"""Trials forked from a test runner that has already started. They are only ever a faster way to the cold answer.

The `spike_*` modules run inside the project's Python.
"""
