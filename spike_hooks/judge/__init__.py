"""The rules. Each is a function of the change and the record, and starts nothing."""
