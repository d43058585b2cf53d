"""From XML, however careless, to the elements of a feed and of its entries."""
