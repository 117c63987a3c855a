"""Disposable checkouts, and the processes and environments that run in them."""
