"""Style sheets, small JavaScript components and the icon."""
