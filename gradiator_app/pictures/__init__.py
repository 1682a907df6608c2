"""Drawing code that the views share. It knows Bokeh, but not the page."""
