"""What every command shares: its two streams, and the ways in which it fails."""

from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console

TRAINING_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit codes

# Titles and file names come from users, so nothing printed is read as markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def fail(message: str, code: int) -> NoReturn:
    err.print(f"Error: {message}", style="red", soft_wrap=True)
    raise typer.Exit(code)


def refuse_to_replace(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        fail(f"{path} exists. Choose another name, or pass --overwrite.", BAD_INPUT)
