"""Edge trials, for Python. The `spike_*` modules run inside the project's Python."""
