"""The one filter syntax of the API, pages, rules and mutes.

`Filter.names`, `params_by_name`, `terms` and `renamed` say what a series must have. `matches` asks
that of a record at hand, and `db.series.series_conditions` of the stored ones.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Protocol, Self

from stepwatch.notation.pairs import split_pair
from stepwatch.notation.times import format_time, parse_time
from stepwatch.sdk import Params, canonical_value, param_text, plain_name
from stepwatch.sdk.units import SIZE_STEPS

NAME_FIELDS = ("suite", "hardware", "format", "benchmark", "metric")
_LIST_FIELDS = (*NAME_FIELDS, "branch", "run", "role")
FILTER_FIELDS = (*_LIST_FIELDS, "param", "label", "since", "until", "q")

_MOST_WORDS = 20
# Pages show `max_bytes=8388608` as `max_bytes=8 MiB`.
_SIZES = {name.lower(): size for size, name in SIZE_STEPS}
_SIZE = re.compile(
    r"(?<![^\s(])(?:(?P<name>\w{0,60}bytes)=)?"
    r"(?P<count>[0-9][0-9,]{0,24}) ?(?P<unit>(?i:[KMGT]iB)|B)\b",
    re.ASCII,
)

Patterns = tuple[str, ...]


class Exactly(str):
    """A name among a filter's patterns, in which even `*` stands for itself."""


class Identified(Protocol):
    """A series or a check: something that a filter can match."""

    @property
    def params(self) -> Params: ...


def glob_matches(patterns: Sequence[str], text: str) -> bool:
    """Tell whether any pattern matches all of `text`. Only `*` is special."""
    return any(
        text == each if isinstance(each, Exactly) else fnmatchcase(text, escape_all_but_star(each))
        for each in patterns
    )


def words_of(search: str) -> list[str]:
    return search.split()[:_MOST_WORDS]


def any_case(word: str) -> str:
    """Return a regular expression for a word. Both databases may know the case of ASCII alone."""
    cases = ({each for each in (c, c.lower(), c.upper()) if len(each) == 1} for c in word)
    return "".join(f"[{re.escape(''.join(sorted(each)))}]" for each in cases)


def matches_words(search: str, text: str) -> bool:
    """Tell whether each word of a search occurs in the text, in any letter case."""
    lowered = text.lower()
    return all(
        word.lower() in lowered if word.isascii() else re.search(any_case(word), text)
        for word in words_of(search)
    )


def escape_all_but_star(pattern: str) -> str:
    """Return the pattern for fnmatch or SQLite's GLOB, in which `[` and `?` are special too."""
    return pattern.replace("[", "[[]").replace("?", "[?]")


@dataclass(frozen=True)
class Term:
    """A part of a search: `words` that a series has, or one of the `params` that are shown so.

    Each param is a pattern for its name, and its value.
    """

    words: str
    params: tuple[tuple[str, str], ...] = ()

    def is_in(self, text: str, params: Params) -> bool:
        stored = " ".join(f"{name}={param_text(value)}" for name, value in params.items())
        return matches_words(self.words, f"{text} {stored}") or any(
            value == param_text(own) and glob_matches([pattern], name)
            for pattern, value in self.params
            for name, own in params.items()
        )


@dataclass(frozen=True)
class Filter:
    """Values of one field, or of one param, are alternatives; all given fields must match.

    `since` and `until` bound a run's `time`, inclusively. `q` is a search for words in names and
    params. `renamed` is filled in by `db.projects.with_present_names`: by field, the ids of the
    series that match only through one that was merged into them, each with that one's unit.
    """

    suite: Patterns = ()
    hardware: Patterns = ()
    format: Patterns = ()
    benchmark: Patterns = ()
    metric: Patterns = ()
    param: tuple[tuple[str, str], ...] = ()
    role: Patterns = ()
    branch: Patterns = ()
    run: Patterns = ()
    label: tuple[tuple[str, str], ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    q: str = ""
    renamed: Mapping[str, Mapping[int, str]] = field(default_factory=dict, compare=False)
    display_names: Sequence[tuple[str, str, str]] = field(default=(), compare=False)
    """A param, a value, and the name that pages show for it. The search finds those too."""

    @classmethod
    def from_query(cls, query: Iterable[tuple[str, str]]) -> Self:
        """Read a query string's pairs. Other names, and empty values, are passed over."""
        given: dict[str, list[str]] = {name: [] for name in FILTER_FIELDS}
        for name, value in query:
            if name in given and value:
                given[name].append(plain_name(value))
        params = [split_pair(text, "param") for text in given["param"]]
        since, until = given["since"], given["until"]
        return cls(
            suite=tuple(given["suite"]),
            hardware=tuple(given["hardware"]),
            format=tuple(given["format"]),
            benchmark=tuple(given["benchmark"]),
            metric=tuple(given["metric"]),
            param=tuple((name, param_text(canonical_value(value))) for name, value in params),
            role=tuple(given["role"]),
            branch=tuple(given["branch"]),
            run=tuple(given["run"]),
            label=tuple(split_pair(text, "label") for text in given["label"]),
            since=parse_time(since[-1], "since") if since else None,
            until=parse_time(until[-1], "until", end_of_day=True) if until else None,
            q=" ".join(given["q"]),
        )

    def to_query(self) -> list[tuple[str, str]]:
        """Return the pairs that `from_query` reads back as this filter."""
        query = [(name, value) for name in _LIST_FIELDS for value in getattr(self, name)]
        for name, pairs in (("param", self.param), ("label", self.label)):
            query += [(name, f"{key}={value}") for key, value in pairs]
        for name, moment in (("since", self.since), ("until", self.until)):
            query += [(name, format_time(moment))] if moment else []
        return query + ([("q", self.q)] if self.q else [])

    @property
    def names(self) -> Mapping[str, Patterns]:
        """The patterns of each given field that is about a series' own names."""
        return {name: given for name in (*NAME_FIELDS, "role") if (given := getattr(self, name))}

    @cached_property
    def terms(self) -> list[Term]:
        """The search without the punctuation of a label, so that one can be pasted whole."""
        search = " ".join(words_of(self.q))
        found = []
        for size in _SIZE.finditer(search):
            count = int(size["count"].replace(",", "")) * _SIZES[size["unit"].lower()]
            found.append(Term(size[0], ((size["name"] or "*bytes", str(count)),)))
        for word in filter(None, (each.strip("(),") for each in _SIZE.sub("", search).split())):
            named = (
                (name, value)
                for name, value, shown in self.display_names
                if matches_words(word, f"{name}={shown}")
            )
            found.append(Term(word, tuple(named)))
        return found

    @property
    def params_by_name(self) -> Mapping[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for name, pattern in self.param:
            grouped.setdefault(name, []).append(pattern)
        return grouped

    def matches(self, item: Identified) -> bool:
        """Match names, params and words. A field that the item lacks (a check's metric) fails."""
        series_id = getattr(item, "id", None) if hasattr(item, "metric") else None
        for name, patterns in self.names.items():
            value = getattr(item, name, None)
            is_named = value is not None and glob_matches(patterns, value)
            if not is_named and series_id not in self.renamed.get(name, ()):
                return False
        if self.q and series_id not in self.renamed.get("q", ()):
            texts = [getattr(item, name, "") for name in NAME_FIELDS]
            if not all(term.is_in(" ".join(texts), item.params) for term in self.terms):
                return False
        return series_id in self.renamed.get("param", ()) or all(
            name in item.params and glob_matches(patterns, param_text(item.params[name]))
            for name, patterns in self.params_by_name.items()
        )

    def former_unit(self, series_id: int) -> str | None:
        """Return the unit of the series that this filter names, if it was merged into this one."""
        return next((each[series_id] for each in self.renamed.values() if series_id in each), None)
