"""Storing a document's entries, each once."""
