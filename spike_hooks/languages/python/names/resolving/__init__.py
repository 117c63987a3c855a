"""Follows references through one tree."""
