"""Work that is not a check: its kinds, handing it out, and doing it."""
