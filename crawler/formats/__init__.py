"""Bytes to entries. Nothing here does any I/O."""
