"""Settings for a whole process that serves the dashboard."""

import functools
import gc

from bokeh.settings import settings


@functools.cache
def prepare() -> None:
    """Call it once everything is imported."""
    # A full collection walks every object of Panel and Bokeh, which stops the page and training for 0.2 s.
    gc.collect()
    gc.freeze()
    # Open pages must soon reach the oldest generation too, since the middle one is walked whole and often.
    gc.set_threshold(20_000, 0, 200)
    settings.perform_document_validation = False  # the same page every time, and the tests have checked it
