"""The parts of the page, one Viewer to a file."""
