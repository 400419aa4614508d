"""The `forger` command."""

import dataclasses
import signal
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Any

import yaml

from forger.chains.check import Verdict
from forger.commands import sweep
from forger.commands.table import COMMANDS, Command
from forger.config.compose import groups_of
from forger.config.keys import keys_of, value_of
from forger.config.overrides import parse_overrides
from forger.config.presets import preset_names
from forger.errors import ForgerError, unknown
from forger.io import console, process
from forger.io.files import require_writable

OK, FAULT_FOUND, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
_HELP_FLAGS, _MULTIRUN_FLAGS = {"-h", "--help"}, {"-m", "--multirun"}
_USAGE = "Usage: forger {} [key=value ...] [--help] [--cfg job] [--multirun]"


def main(argv: Sequence[str] | None = None) -> int:
    process.take_over()
    signals: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    stopping = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in stopping}
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except (Exception, KeyboardInterrupt) as error:
        if signals or isinstance(error, KeyboardInterrupt):  # native code passes an interrupt on as some other error
            console.say("Interrupted.", stderr=True)
            return INTERRUPTED
        if not isinstance(error, ForgerError):
            raise
        console.say(f"Error: {error}", "red", stderr=True)
        return BAD_INPUT
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in _HELP_FLAGS:
        console.say(f"Learn long skill chains from demonstrations.\n\n{_USAGE.format('COMMAND')}")
        console.table(["Command", "What it does"], [[name, command.summary] for name, command in COMMANDS.items()])
        return OK
    name, *arguments = arguments
    if name == "--version":
        console.say(f"forger {metadata.version('forger-rl')}")
        return OK
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    command = COMMANDS[name]
    if _HELP_FLAGS.intersection(arguments):
        _print_help(name, command)
        return OK
    show_only, multirun = _take_cfg_flag(arguments), bool(_MULTIRUN_FLAGS.intersection(arguments))
    overrides = [argument for argument in arguments if argument not in _MULTIRUN_FLAGS]
    keys = list(parse_overrides(command.schema, overrides, multirun))
    jobs = [command.configure(job) for job in keys]
    folder = None
    if multirun:
        placed = [dict(job) for job in keys]
        folder = sweep.separate(placed, [job.settings for job in jobs])
        jobs = [command.configure(job) for job in placed]
    if show_only:
        print(yaml.safe_dump_all((dataclasses.asdict(job.settings) for job in jobs), sort_keys=False), end="")
        return OK
    if folder:
        require_writable(folder, "run_dir")
    results = []
    try:
        for number, job in enumerate(jobs, 1):
            if multirun:
                console.say(f"Job {number} of {len(jobs)}", "bold")
            results.append(job.execute())
            if folder:
                sweep.note_finished(number, folder)
    finally:
        if folder and results:
            sweep.compare(keys, results, folder)
    return FAULT_FOUND if any(isinstance(result, Verdict) and not result.ok for result in results) else OK


def _take_cfg_flag(arguments: list[str]) -> bool:
    for flag in (["--cfg", "job"], ["-c", "job"], ["--cfg=job"]):
        for start in range(len(arguments)):
            if arguments[start : start + len(flag)] == flag:
                del arguments[start : start + len(flag)]
                return True
    return False


def _print_help(name: str, command: Command) -> None:
    defaults, keys = command.configure({}).settings, keys_of(command.schema)
    console.say(f"{command.summary}\n\n{_USAGE.format(name)}\n")
    recipes = {"recipe": preset_names("recipe")} if "recipe" in keys else {}
    for group, presets in (recipes | groups_of(command.schema)).items():
        console.say(f"  {group}={' | '.join(presets)}")

    def row(key: str) -> list[Any]:
        value, rule = value_of(defaults, key), keys[key].key
        choices = f" ({' | '.join(rule.choices)})" if rule.choices else ""
        return [key, "" if value is None else value, rule.about + choices]

    if keys:
        console.table(["Key", "Default", "Meaning"], [row(key) for key in sorted(keys, key=lambda key: "." in key)])
