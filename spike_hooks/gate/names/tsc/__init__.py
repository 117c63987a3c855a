"""Unresolved names in TypeScript, as its compiler reports them."""
