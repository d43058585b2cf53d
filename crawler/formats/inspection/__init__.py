"""Read a document as a check does, and keep what the reader noted on the way. This is for the validator."""
