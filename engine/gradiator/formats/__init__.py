"""Models and their parts in other programs' files."""
