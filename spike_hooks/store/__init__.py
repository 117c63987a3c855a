"""What is kept in the git dir: snapshot, ledger, queue and caches."""
