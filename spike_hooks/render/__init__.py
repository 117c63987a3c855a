"""Turning results into text, JSON and Markdown. Only this layer prints."""
