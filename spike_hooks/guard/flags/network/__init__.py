"""`network-call`, with one reader for each language."""
