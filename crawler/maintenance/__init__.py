"""Work on the installation as a whole."""
