"""Command-line arguments, derived from the steps' settings."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import dfuzzy
from dfuzzy.cli.text import printable
from dfuzzy.errors import InputError, suggest
from dfuzzy.workflows import STEPS, Cluster, Pipeline, read_pipeline
from dfuzzy.workflows.options import Option, Settings, option
from dfuzzy.workflows.values import split_names


class Run(Settings):
    """Run the steps of a pipeline file.

    Every key is checked before any work starts. Cluster options override the file's [cluster].
    """

    pipeline: str = option("a TOML file", positional=True, file="read")
    set: dict[str, Any] = option("give one of the file's [variables] another value", default={})


COMMANDS = {name: step.settings for name, step in STEPS.items() if step.is_command} | {"run": Run}


class _Parser(argparse.ArgumentParser):
    """Names the nearest command or option for a misspelt one, and keeps errors short."""

    def __init__(self, **details: Any) -> None:
        self.flags: list[str] = []
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **details)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:
            word = unknown[0].partition("=")[0]
            kind = "unknown option" if word.startswith("-") else "unexpected argument"
            hint = suggest(word, self.flags)
            if self.flags and word in (f"--{option.key}" for option in Cluster.options()):
                hint = " This command reads no rows, so it needs no cluster."
            self.error(f"{kind} {word!r}.{hint}")
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        message = printable(message[:1].upper() + message[1:])
        self.exit(2, f"Error: {message}\nSee `{self.prog} --help`.\n")


def parse(arguments: Sequence[str]) -> dict[str, Any]:
    """The options that were given, by name. Help and wrong usage end the program here."""
    if " ".join(arguments[:2]) in COMMANDS:
        arguments = [" ".join(arguments[:2]), *arguments[2:]]
    parser, name = _build_parser(), arguments[0] if arguments else "-"
    if name in STEPS and name not in COMMANDS:
        parser.error(f"{name!r} is a step of pipeline files. Give one to `dfuzzy run`.")
    if name[:1] != "-" and name not in COMMANDS:
        parser.error(f"unknown command {name!r}.{suggest(name, COMMANDS)}")
    words: list[str] = []
    for word in arguments:
        # argparse would take the value in `--missing -999,-1` for an option.
        is_value = words and re.fullmatch(r"--[\w-]+ -\d.*,.*", f"{words[-1]} {word}")
        words.append(f"{words.pop()}={word}" if is_value else word)
    return vars(parser.parse_args(words or ["--help"]))


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="dfuzzy",
        description=dfuzzy.__doc__,
        epilog="`dfuzzy COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"dfuzzy {dfuzzy.__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for name, settings in COMMANDS.items():
        reads_rows = name == "run" or STEPS[name].reads_rows
        text = settings.__doc__ or ""
        options = settings.options() + Cluster.options() * reads_rows
        usage = [_usage(option) for option in options if option.required or option.positional]
        command = commands.add_parser(
            name,
            help=text.splitlines()[0],
            description=text,
            usage=f"dfuzzy {name} {' '.join(sorted(usage, key=lambda u: u[0] == '-'))} [options]",
            prog=f"dfuzzy {name}",
        )
        _add_options(command, options)
    return parser


def _usage(option: Option) -> str:
    word = option.placeholder
    if not option.positional:
        return f"--{option.key} {word}"
    word += "..." * (option.kind is tuple)
    return word if option.required else f"[{word}]"


def _add_options(command: _Parser, options: Sequence[Option]) -> None:
    groups: dict[str, Any] = {"": command}
    for declared in options:
        if declared.group not in groups:
            groups[declared.group] = command.add_argument_group(declared.group)
        flag = declared.name if declared.positional else f"--{declared.key}"
        groups[declared.group].add_argument(flag, **_argument_details(declared))
        command.flags += [flag] * (not declared.positional)
    command.add_argument("--quiet", action="store_true", help="show no progress and no remarks")
    command.add_argument("--traceback", action="store_true", help="show where an error happened")


def _argument_details(option: Option) -> dict[str, Any]:
    text = f"{option.help}: {', '.join(option.choices)}" if option.choices else option.help
    if not option.required and type(option.default) in (str, int, float):
        text += f" (default: {option.default})"
    details: dict[str, Any] = {"help": text.replace("%", "%%")}
    if option.kind is bool:
        action = "store_true" if option.default is False else argparse.BooleanOptionalAction
        return details | {"action": action}
    details["metavar"] = option.placeholder
    if option.positional:
        many, optional = option.kind is tuple, not option.required
        return details | {"nargs": "+" if many else "?" if optional else None}
    if option.kind is dict:
        return details | {"action": "append", "type": _assignment}
    if option.kind is tuple:
        return details | ({"action": "append"} if option.file else _LIST_OF_NAMES)
    return details | {"type": option.kind}


_LIST_OF_NAMES = {"action": "extend", "type": split_names}


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name.strip(), value


def pipeline_from(given: dict[str, Any]) -> Pipeline:
    """What the parsed arguments ask for: one step, or the steps of a file."""
    name = given.pop("command")
    settings = COMMANDS[name]
    for declared in settings.options():
        if declared.kind is dict and declared.name in given:
            given[declared.name] = _as_table(declared.key, given[declared.name])
    on_cluster = {o.name: given.pop(o.name) for o in Cluster.options() if o.name in given}
    if name != "run":
        return Pipeline(((STEPS[name], settings.build(given)),), Cluster.build(on_cluster))
    run = Run.build(given)
    pipeline = read_pipeline(run.pipeline, run.set)
    return replace(pipeline, cluster=pipeline.cluster.overridden(on_cluster))


def _as_table(key: str, assignments: list[tuple[str, str]]) -> dict[str, str]:
    table: dict[str, str] = {}
    for name, value in assignments:
        if name in table:
            raise InputError(f"--{key} gives {name!r} twice. Keep one.")
        table[name] = value
    return table
