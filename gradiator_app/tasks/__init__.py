"""What the page shows of language models and of the other objectives."""
