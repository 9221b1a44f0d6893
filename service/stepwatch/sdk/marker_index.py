"""Where in a large file a marker can be, so that many searches cost about one pass.

Each segment of the file gets a Bloom filter of its aligned four-byte words. Wherever a marker of
seven bytes or more begins, it covers such words, so a segment that lacks them lacks the marker.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_WORD_BYTES = 4
_HASH_BITS = 19
_MULTIPLIER = 2654435761
# A segment's filter reaches this far into the next, for markers that lie across the border.
_REACH_BYTES = 256
_PIECE_WORDS = 32 * 1024


class MarkerIndex:
    """Never misses a marker; now and then it names a segment that does not hold it."""

    def __init__(self, path: Path, segment_bytes: int) -> None:
        count = -(-path.stat().st_size // segment_bytes)
        self._filters = np.empty((count, 2**_HASH_BITS // 8), np.uint8)
        buffer = bytearray(segment_bytes + _REACH_BYTES)
        with path.open("rb") as stream:
            for segment in range(count):
                stream.seek(segment * segment_bytes)
                words = np.frombuffer(buffer, "<u4", stream.readinto(buffer) // _WORD_BYTES)
                self._filters[segment] = _filter_of(words)

    def segments(self, marker: bytes) -> set[int]:
        """Return the segments in which the marker may begin."""
        marker = marker[:_REACH_BYTES]
        possible = np.zeros(len(self._filters), bool)
        for alignment in range(_WORD_BYTES):
            has_all = np.ones(len(self._filters), bool)
            for start in range(alignment, len(marker) - _WORD_BYTES + 1, _WORD_BYTES):
                word = int.from_bytes(marker[start : start + _WORD_BYTES], "little")
                bit = word * _MULTIPLIER % 2**32 >> (32 - _HASH_BITS)
                has_all &= self._filters[:, bit // 8] & (1 << bit % 8) != 0
            possible |= has_all
        return set(np.flatnonzero(possible).tolist())

    @staticmethod
    def holds(data: bytes, marker: bytes) -> bool:
        """As `marker in data`, which is slow for the short markers that the filters let through."""
        if _WORD_BYTES <= len(marker) < 3 * _WORD_BYTES <= len(data):
            word = int.from_bytes(marker[:_WORD_BYTES], "little")
            views = (
                np.frombuffer(data, "<u4", (len(data) - offset) // _WORD_BYTES, offset)
                for offset in range(_WORD_BYTES)
            )
            if not any((words == word).any() for words in views):
                return False
        return marker in data


def _filter_of(words: NDArray[np.uint32]) -> NDArray[np.uint8]:
    seen = np.zeros(2**_HASH_BITS, bool)
    # Small pieces keep the intermediate arrays in the processor's cache.
    for start in range(0, len(words), _PIECE_WORDS):
        hashes = words[start : start + _PIECE_WORDS] * np.uint32(_MULTIPLIER)
        hashes >>= 32 - _HASH_BITS
        seen[hashes.astype(np.intp)] = True
    return np.packbits(seen, bitorder="little")
