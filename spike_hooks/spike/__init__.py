"""Time-boxed spikes: their rules, their attempts and their decision."""
