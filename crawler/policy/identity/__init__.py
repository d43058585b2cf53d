"""Which stored entry an item of a document is, if any. Start at `decide.identify`."""
