"""Feeds as output: a feed, or all that a reader follows, as Atom and JSON Feed at a secret address."""
