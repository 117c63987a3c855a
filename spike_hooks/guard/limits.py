"""The guard's fixed limits."""

DEFAULT_DEEP_BUDGET = 300.0  # seconds
LOG_BYTES = 1024 * 1024
OUTPUT_BYTES = 64 * 1024 * 1024  # of one command, held in memory for its runner to read
REUSE_SECONDS = 3600  # what a result cannot show, such as a database or the date, changes sooner or later
