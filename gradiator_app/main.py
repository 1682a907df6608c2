"""What `panel serve gradiator_app` runs for each browser tab."""

from gradiator_app.session import open_page

open_page().servable(title="Gradiator")
