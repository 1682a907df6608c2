"""The Gradiator dashboard and command line."""
