"""Walking a feed's archive for the posts that it no longer lists."""
