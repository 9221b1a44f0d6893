"""Reading `.npy` and `.npz`, after checking each header against the bytes that follow it."""

import math
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO

import numpy as np

from stepwatch.sdk import InputFile, UnreadableFile, shorten
from stepwatch_plugins.eplb.loads.limits import require_values
from stepwatch_plugins.eplb.loads.parts import Array
from stepwatch_plugins.eplb.loads.readers.torch_file import DAMAGE


def read_npy(file: InputFile) -> Array:
    with _refusing_damage(file), file.open() as stream:
        return _read_array(file.name, stream, file.size_bytes, 0)


def read_npz(file: InputFile, wanted: Collection[str]) -> dict[str, Array]:
    """Read the wanted members only. A lone unnamed one, `arr_0`, is always wanted."""
    arrays: dict[str, Array] = {}
    with _refusing_damage(file), zipfile.ZipFile(file.path) as archive:
        for info in archive.infolist():
            key = info.filename.removesuffix(".npy")
            if key in wanted or archive.namelist() == ["arr_0.npy"]:
                held = sum(array.size for array in arrays.values())
                with archive.open(info) as stream:
                    arrays[key] = _read_array(file.name, stream, info.file_size, held)
    return arrays


def _read_array(name: str, stream: IO[bytes], size_bytes: int, values_held: int) -> Array:
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    if dtype.kind not in "iuf":
        raise UnreadableFile(
            f"{name} holds an array of {dtype.name} values, not numbers; pickled objects are never "
            "loaded. Save arrays of integers or floats, with rows of equal length."
        )
    count = math.prod(shape)
    if count * dtype.itemsize > size_bytes - stream.tell():
        raise ValueError("its header claims more bytes than it has")
    require_values(name, values_held + count)
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


@contextmanager
def _refusing_damage(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, SyntaxError, TokenError) as error:
        raise UnreadableFile(
            f"{file.name} is not a whole NumPy file ({shorten(str(error), 120)}). "
            "Save or copy it again."
        ) from None
