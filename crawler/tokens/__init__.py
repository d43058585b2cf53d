"""Named tokens, each good for only some of the web app."""
