"""Modules that are copied beside a checkout and run by the project's Python, which may be as old as 3.8."""
