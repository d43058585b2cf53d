"""Answering "why did I get this post, or not?" in sentences."""
