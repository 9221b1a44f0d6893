"""Every format's fixtures, cut, shuffled and corrupted, end in a report or a clear refusal.

A new format is covered by putting a small file of it under tests/fixtures. Set DAMAGE_ROUNDS for a
longer search.
"""

import os
import random
import re
from functools import cache

import pytest

from stepwatch.ingest.reading import explain_unread
from tests.support.parsing import FIXTURES, read, registry

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", 6))
JUNK = (b"", b"0", b"-1", b"NaN", b"1e999", b"1e-999", b"9" * 400, b"null", b"[]", b'"x"', b"\0")


def cut_end(data, rng):
    return data[: rng.randrange(len(data))]


def cut_start(data, rng):
    return data[rng.randrange(len(data)) :]


def cut_middle(data, rng):
    start, end = sorted(rng.sample(range(len(data)), 2))
    return data[:start] + data[end:]


def shuffle_lines(data, rng):
    lines = data.splitlines(keepends=True)
    return b"".join(rng.sample(lines, len(lines)))


def drop_and_repeat_lines(data, rng):
    return b"".join(line * rng.choice((0, 1, 1, 1, 1, 2)) for line in data.splitlines(True))


def corrupt_bytes(data, rng):
    damaged = bytearray(data)
    for _ in range(rng.choice((1, 3, 30))):
        damaged[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(damaged)


def corrupt_values(data, rng):
    share = rng.choice((0.02, 0.2))
    value = rb'(?<=: )"[^"\n]*"|-?\d[\d.e+-]*'
    return re.sub(value, lambda m: rng.choice(JUNK) if rng.random() < share else m[0], data)


DAMAGES = (
    *(cut_end, cut_start, cut_middle),
    *(shuffle_lines, drop_and_repeat_lines),
    *(corrupt_bytes, corrupt_values),
)


@cache
def samples():
    """Return, by format, each file and each folder's files that the format reads."""
    found = {}
    for folder in sorted({path.parent for path in FIXTURES.rglob("*") if path.is_file()}):
        if folder.is_relative_to(FIXTURES / "databases"):
            continue
        files = {
            path.name: path.read_bytes() for path in sorted(folder.iterdir()) if path.is_file()
        }
        for upload in (files, *({name: data} for name, data in files.items())):
            for parsed in read(upload).reports:
                sample = {name: data for name, data in upload.items() if name in parsed.files}
                if sample not in found.setdefault(parsed.format, []):
                    found[parsed.format].append(sample or upload)
    return found


def test_every_registered_format_has_a_fixture():
    assert not registry().broken
    assert set(samples()) == set(registry().plugins)


@pytest.mark.parametrize("format", registry().plugins)
def test_damage_ends_in_a_report_or_a_refusal(format, caplog):
    for damage in DAMAGES:
        for number in range(ROUNDS):
            case = f"{format} {damage.__name__} {number}"
            rng, choices = random.Random(case), samples()[format]
            files = dict(choices[(number + DAMAGES.index(damage)) % len(choices)])
            name = rng.choice([name for name, data in files.items() if len(data) > 1])
            files[name] = damage(files[name], rng)
            # Recognition shows the file to every plugin; naming the format forces it on this one.
            reading = read(files, format if number % 2 else None)
            # A plugin that crashes while recognising is only logged.
            assert not any(record.exc_info for record in caplog.records), case
            assert not any("plugin failed" in each.reason for each in reading.unread), case
            if not reading.reports:
                reason = explain_unread(reading.unread)
                assert any(each in reason for each in files), (case, reason)
