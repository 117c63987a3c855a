from spike_hooks.store.ledger import carry_notes

__all__ = ["carry_notes"]
