"""Path patterns such as `{hardware}/{date}/*-{gpus:d}gpu.log`."""

import re
from dataclasses import dataclass

from stepwatch.errors import StepwatchError

_TOKEN = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}|\*\*/?|.", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_DAY = (
    r"\d{4}[-_./]\d\d?[-_./]\d\d?|\d\d?[-_.]\d\d?[-_.](?:\d{4}|\d\d)|\d{8}|\d{6}"
    r"|\d\d?[-_ ]?[A-Za-z]{3,9}[-_ ]?(?:\d{4}|\d\d)|[A-Za-z]{3,9}[-_ ]\d\d?[-_ ]\d{4}"
)
_CLOCK = r"[-_T ]?\d\d[-_.:h]?\d\d(?:[-_.:m]?\d\d)?Z?"
_DATE = rf"(?<!\d)(?:(?:{_DAY})(?:{_CLOCK})??|\d{{10}}|\d{{13}})(?!\d)"
_DIRECTIVES = {
    **dict.fromkeys("mdHMSy", r"\d\d?"),
    **dict.fromkeys("bBa", "[A-Za-z]+"),
    "Y": r"\d{4}",
    "z": r"(?:Z|[+-]\d\d:?\d\d)",
}


@dataclass(frozen=True)
class PathPattern:
    """`date_format` is the date's `strptime` format, if the pattern gives one."""

    names: tuple[str, ...]
    date_format: str | None
    _shortest: re.Pattern[str]
    _longest: re.Pattern[str]

    def match(self, path: str) -> dict[str, str] | None:
        """Return the fields of a whole path, or raise if it can be split in two ways."""
        one, other = self._shortest.fullmatch(path), self._longest.fullmatch(path)
        if not one or not other:
            return None
        for name, first, second in zip(self.names, one.groups(), other.groups(), strict=True):
            if first != second:
                raise StepwatchError(
                    f"its {name} could be {first!r} or {second!r}. Make the pattern stricter, as "
                    "{gpus:d} does for digits and {model:w} for letters and digits."
                )
        return dict(zip(self.names, one.groups(), strict=True))


def compile_pattern(text: str) -> PathPattern:
    """Read a pattern of fields in braces, `*` within a name and `**` across folders."""
    names: list[str] = []
    date_format = None
    pieces = []
    for token in _TOKEN.finditer(text.removeprefix("./").strip("/")):
        name, kind = token[1], token[2]
        name = "date" if name in ("time", "timestamp") else name
        if token[0] in "{}" or (name is not None and not _NAME.fullmatch(name)):
            raise StepwatchError(
                f"The pattern {text!r} has a stray or unnamed {token[0]}. A field is as {{date}}."
            )
        if name is None:
            wildcards = {"**/": "(?:.*\0/)?", "**": ".*\0", "*": "[^/]*\0", "?": "[^/]"}
            pieces.append(wildcards.get(token[0], re.escape(token[0])))
        elif name == "date" and name in names:
            raise StepwatchError(
                f"The pattern {text!r} has two dates or times. Write them as one, such as "
                "{date:%Y-%m-%d/%H%M}, or one of them as *."
            )
        elif name in names:
            pieces.append(f"(?P=f{names.index(name)})")
        else:
            pieces.append(f"(?P<f{len(names)}>{_field(name, kind)})")
            names.append(name)
            date_format = kind if name == "date" else date_format
    # NUL, which no path holds, marks each repetition that can be lazy or greedy.
    source = "".join(pieces)
    shortest, longest = (re.compile(source.replace("\0", mark)) for mark in ("?", ""))
    return PathPattern(tuple(names), date_format, shortest, longest)


def _field(name: str, kind: str | None) -> str:
    if name == "date":
        return re.sub(r"%(.?)|.", _directive, kind) if kind else _DATE
    kinds = {
        None: "[^/]+\0",
        "d": r"(?<!\d)\d+(?!\d)",
        "w": r"(?<![^\W_])[^\W_]+\0",
    }
    if kind not in kinds:
        raise StepwatchError(
            f"{{{name}:{kind}}} is no kind of field. Use :d (digits) or :w (letters and digits)."
        )
    return kinds[kind]


def _directive(match: re.Match[str]) -> str:
    if match[1] is None:
        return re.escape(match[0])
    if match[1] not in _DIRECTIVES:
        known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
        raise StepwatchError(f"A date in a pattern cannot have {match[0]}. Use {known}.")
    return _DIRECTIVES[match[1]]
