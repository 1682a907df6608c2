"""Read-only views of a run, as plain arrays. Each is what one picture on the page is drawn from."""
