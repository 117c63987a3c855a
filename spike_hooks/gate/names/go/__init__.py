"""Unresolved names in Go, as its compiler reports them."""
