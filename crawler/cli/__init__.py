"""The command line. Its commands only translate, call and present."""
