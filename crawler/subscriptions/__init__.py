"""Readers, and what they follow."""
