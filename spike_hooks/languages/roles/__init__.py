"""What a language can offer: one module for each role, with its Protocol and the data that it returns."""
