"""The Gradiator dashboard and command line."""

from gradiator_app.showing import show

__all__ = ["show"]
