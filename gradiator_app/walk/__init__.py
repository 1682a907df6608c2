"""What the "Inside a batch" tab shows, worked out from `run.explain()` as plain data. static/walk/ draws it."""
