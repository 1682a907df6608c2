"""The `gradiator` command."""

import io
import sys
from typing import Annotated

import typer
from rich.table import Table

import gradiator as gr
from gradiator.backends import get_backend
from gradiator_app.console import BAD_INPUT, fail, out
from gradiator_app.export_command import export
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.lessons.playing import rehearse
from gradiator_app.sharing.addresses import Sharing
from gradiator_app.sweep_command import sweep
from gradiator_app.train_command import train

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The port to serve the dashboard on.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Serve without opening a browser.")] = False,
    lesson: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Open the dashboard on a lesson.")] = None,
    share: Annotated[bool, typer.Option("--share", help="Let a class in, and print the links to give out.")] = False,
    address: Annotated[str | None, typer.Option(help="With --share: listen on this address, not on all.")] = None,
    url: Annotated[str | None, typer.Option(help="With --share: the address of a reverse proxy.")] = None,
    new_links: Annotated[bool, typer.Option("--new-links", help="With --share: revoke the earlier links.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """A debugger for neural-network training. With no command, it opens the dashboard."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title may hold letters that the terminal lacks
    if version:
        out.print(f"Gradiator {gr.__version__}")
        raise typer.Exit
    if context.invoked_subcommand and (port or no_browser):
        fail(f"--port and --no-browser apply only to the dashboard, not to {context.invoked_subcommand}.", BAD_INPUT)
    if context.invoked_subcommand and lesson:
        fail(f"--lesson applies only to the dashboard, not to {context.invoked_subcommand}.", BAD_INPUT)
    if context.invoked_subcommand and share:
        fail(f"--share applies only to the dashboard, not to {context.invoked_subcommand}.", BAD_INPUT)
    if (address or url or new_links) and not share:
        fail("--address, --url and --new-links go with --share.", BAD_INPUT)
    if context.invoked_subcommand is None:
        from gradiator_app.server import serve  # Panel takes seconds to load, and only the dashboard needs it

        try:
            sharing = Sharing.checked(address, url, new_links) if share else None
            first = rehearse(Lesson.load(lesson)) if lesson else None
            serve(port=port, open_browser=not no_browser, lesson=first, sharing=sharing)
        except (OSError, ValueError) as error:
            fail(str(error), BAD_INPUT)


app.command()(train)
app.command()(sweep)
app.command()(export)


@app.command()
def devices() -> None:
    """List the devices that can train."""
    from gradiator.backends.wgpu.adapters import HOW_TO_GET_AN_ADAPTER, list_adapters  # wgpu is slow to load

    adapters = list_adapters()
    table = Table("Device", "Name", "Kind", "API", "Driver", box=None, pad_edge=False)
    for rank, adapter in enumerate(adapters):
        table.add_row("(unused)" if rank else "wgpu", adapter.name, adapter.kind, adapter.api, adapter.driver)
    table.add_row("numpy", get_backend("numpy").label, "CPU")
    out.print(table)
    if any(adapter.is_hardware for adapter in adapters):
        out.print("\nauto uses wgpu.")
    else:
        reason = "only a software adapter, which is far slower" if adapters else "no adapter"
        out.print(f"\nauto uses numpy, since wgpu found {reason}. {HOW_TO_GET_AN_ADAPTER}")
