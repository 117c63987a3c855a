"""The demo: a small project, played through real commits and real hooks."""
