"""What `panel serve gradiator_app` runs for each browser tab."""

from gradiator_app import process
from gradiator_app.session import open_page

process.prepare()
open_page().servable(title="Gradiator")
