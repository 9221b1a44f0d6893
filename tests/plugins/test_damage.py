"""Every format's fixtures, cut, shuffled and corrupted, end in a report or a clear refusal.

A new format is covered by putting a small file of it under tests/fixtures.
"""

from functools import cache

import pytest

from tests.support.damage import assert_survives_damage
from tests.support.parsing import FIXTURES, read, registry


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
    assert_survives_damage(format, samples()[format], caplog)
