"""What RSS and Atom extensions say: one module for each family of namespaces."""
