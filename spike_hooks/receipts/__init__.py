"""Gate, guard, flags and reading list together; the receipts that record them; the queue's worker."""
