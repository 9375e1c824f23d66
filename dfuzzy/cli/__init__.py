"""The `dfuzzy` command: argument parsing and printing only."""

from dfuzzy.cli.command import main

__all__ = ["main"]
