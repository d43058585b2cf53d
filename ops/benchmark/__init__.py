"""CPU per check for the whole system, beside other fetchers: `python -m ops.benchmark --help`."""
