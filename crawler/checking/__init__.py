"""One check of one feed, and recording what it found."""
