from spike_hooks.checkout.process import capped, plain_text, write_log

__all__ = ["capped", "plain_text", "write_log"]
