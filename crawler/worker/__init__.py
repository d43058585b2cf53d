"""Running many checks at once in one process."""
