"""Tools for running, testing and measuring Feedwright from a checkout."""
