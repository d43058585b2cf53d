"""Which feeds are due, and which worker gets them."""
