"""The `dfuzzy` command: argument parsing and printing only."""

from dfuzzy.cli.command import main, program

__all__ = ["main", "program"]
