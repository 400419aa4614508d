"""The ordinary ways to write a key's value, each as the value that it means."""

import re
from typing import Any, get_args

from forger.config.keys import Setting

THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")
_FLAGS = {**dict.fromkeys(("true", "yes", "on", "1"), True), **dict.fromkeys(("false", "no", "off", "0"), False)}
_NUMBER, _FACTORS = re.compile(r"([-+]?[\d_]*\.?\d+(?:e[-+]?\d+)?)([km]?)"), {"": 1, "k": 10**3, "m": 10**6}


def as_meant(value: Any, setting: Setting) -> Any:
    """Whatever is no such spelling is left for the key's own check."""
    kinds, word = get_args(setting.type) or (setting.type,), str(value).strip().lower()
    if setting.type == list[str]:
        return [value] if isinstance(value, str) else value
    if word in ("none", "null") and (type(None) in kinds or setting.key.many) and not setting.key.choices:
        return None if value in ("None", "none", "NULL", "Null") or not setting.key.text else value
    if setting.key.text or not isinstance(value, str | int | float):
        return value
    if bool in kinds:
        return _FLAGS.get(word, value)
    digits = word.replace(",", "") if THOUSANDS.fullmatch(word) else word
    if {int, float}.intersection(kinds) and not isinstance(value, int) and (number := _NUMBER.fullmatch(digits)):
        amount = float(number[1].replace("_", "")) * _FACTORS[number[2]]
        return int(amount) if int in kinds and amount.is_integer() else amount
    return word if word in setting.key.choices else value
