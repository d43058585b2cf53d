"""What apps ask for beside entries: full articles, icons, and the feeds that a page links to."""
