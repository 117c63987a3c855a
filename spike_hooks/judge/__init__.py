"""Gate and guard together, and the receipts that record them."""
