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
    gc.set_threshold(50_000, 20, 20)
    settings.perform_document_validation = False  # the same page every time, and the tests have checked it
