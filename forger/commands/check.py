"""Check a chain against a world's rules."""

from forger.chains.check import Verdict, check_chain
from forger.chains.forms import read_chain
from forger.chains.rules import rules_of
from forger.commands.settings.schemas import CheckSettings
from forger.io import console


def check(settings: CheckSettings) -> Verdict:
    rules = rules_of(settings.world)
    whose = settings.world.rules or f"world={settings.world.name}"
    console.say(f"Checking by the rules of {whose}. For others, give world= or world.rules=.")
    verdict = check_chain(read_chain(settings.chain, rules), rules)
    console.say(verdict.message, "green" if verdict.ok else "red")
    for warning in verdict.warnings:
        console.warn(warning)
    return verdict
