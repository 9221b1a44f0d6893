"""Listing the tensors of npy, npz, safetensors and JSON files. No data is read but JSON's."""

import io
import json
import math
import warnings
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from stepwatch.sdk import InputFile, UnreadableFile, format_value, shorten
from stepwatch_plugins.validation.findings import short_name
from stepwatch_plugins.validation.tensor_compare.tensor import DAMAGE, Tensor

MAX_UNPACKED_BYTES = 8 * 2**30
_MAX_HEADER_BYTES = 16 * 1024
_MAX_AXES = 64
_SAFETENSORS_DTYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


@dataclass
class Contents:
    """A file's tensors, and what each entry holds that is not a tensor of real numbers."""

    tensors: dict[str, Tensor] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)


def open_container(file: InputFile, stack: ExitStack) -> Contents:
    """List a file's tensors, which can be read until `stack` closes."""
    contents = Contents()
    if file.suffix == ".npz":
        _list_npz(file, contents, stack)
    elif file.suffix == ".npy":
        _list_npy(file.name, "output", file.open, file.size_bytes, contents)
    elif file.suffix == ".safetensors":
        _list_safetensors(file, contents)
    else:
        _list_json(file, contents)
    if not contents.tensors:
        held = "".join(f" (it holds {what})" for what in list(contents.others.values())[:1])
        raise UnreadableFile(
            f"{file.name} has no tensor of real numbers{held}. Save the outputs as float, integer "
            "or bool arrays; bfloat16 and float8 need safetensors."
        )
    return contents


def _list_npz(file: InputFile, contents: Contents, stack: ExitStack) -> None:
    try:
        archive = stack.enter_context(zipfile.ZipFile(file.path))
    except DAMAGE as error:
        raise UnreadableFile(
            f"{file.name} is not a whole npz archive ({error}). Save it with numpy.savez, and "
            "send all of it."
        ) from None
    unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise UnreadableFile(
            f"{file.name} unpacks to {format_value(unpacked_bytes, 'B')}, and the limit is "
            f"{format_value(MAX_UNPACKED_BYTES, 'B')}. Save fewer outputs."
        )
    for member in archive.infolist():
        if member.filename.endswith(".npy"):
            name = member.filename.removesuffix(".npy")
            where = f"{short_name(name)} in {file.name}"
            _list_npy(where, name, partial(archive.open, member), member.file_size, contents)
        elif not member.is_dir():
            contents.others[member.filename] = "a file that is not .npy"


def _list_npy(
    where: str, name: str, opener: Callable[[], IO[bytes]], size_bytes: int, contents: Contents
) -> None:
    try:
        with opener() as stream, warnings.catch_warnings(action="ignore"):
            head = io.BytesIO(stream.read(_MAX_HEADER_BYTES))
            is_first_version = np.lib.format.read_magic(head) == (1, 0)
            shape, is_column_major, dtype = (
                np.lib.format.read_array_header_1_0(head)
                if is_first_version
                else np.lib.format.read_array_header_2_0(head)
            )
        if min(shape, default=0) < 0 or len(shape) > _MAX_AXES:
            raise ValueError("no array has this shape")
    except (*DAMAGE, SyntaxError, TokenError, TypeError, LookupError) as error:
        raise UnreadableFile(
            f"{where} has no valid npy header ({shorten(str(error), 120)}). "
            "Save it with numpy, and send all of it."
        ) from None
    if dtype.hasobject:
        raise UnreadableFile(
            f"{where} holds pickled Python objects, which are never loaded. Save arrays of numbers."
        )
    if dtype.kind not in "fiub" or dtype.itemsize > 8:
        contents.others[name] = f"values of dtype {shorten(str(dtype), 60)}"
        return
    needed_bytes, held_bytes = math.prod(shape) * dtype.itemsize, size_bytes - head.tell()
    if needed_bytes > held_bytes:
        raise UnreadableFile(
            f"{where} has {held_bytes:,} bytes of data, too few for the shape "
            f"{shorten(str(shape), 80)} of {dtype.name} that its header claims. "
            "If it was cut off, send the whole file."
        )
    contents.tensors[name] = Tensor(
        where, shape, dtype.name, dtype, opener, head.tell(), is_column_major
    )


def _list_safetensors(file: InputFile, contents: Contents) -> None:
    import safetensors

    # The library checks every size and offset. Its readers hold whole tensors or map the file,
    # so the data is streamed from the offsets instead.
    try:
        with safetensors.safe_open(file.path, "numpy") as opened:
            names = opened.keys()
    except (safetensors.SafetensorError, OSError) as error:
        raise UnreadableFile(
            f"{file.name} is not a whole safetensors file: its header is invalid, or claims other "
            f"sizes than the file has ({shorten(str(error), 200)}). Save and send it again."
        ) from None
    with file.open() as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        data_start = stream.tell()
    for name in names:
        entry = header[name]
        kind = _SAFETENSORS_DTYPES.get(entry["dtype"])
        if kind is None or len(entry["shape"]) > _MAX_AXES:
            contents.others[name] = (
                f"values of dtype {entry['dtype']} on {len(entry['shape'])} axes"
            )
            continue
        offset = data_start + entry["data_offsets"][0]
        contents.tensors[name] = Tensor(
            file.name, tuple(entry["shape"]), kind, _dtype(kind), file.open, offset
        )


def _dtype(kind: str) -> np.dtype[Any]:
    if kind.startswith(("bfloat", "float8_")):
        import ml_dtypes

        extended: np.dtype[Any] = np.dtype(getattr(ml_dtypes, kind))
        return extended
    return np.dtype(kind).newbyteorder("<")


def _list_json(file: InputFile, contents: Contents) -> None:
    document = file.json()
    for name, value in document.items() if isinstance(document, dict) else [("output", document)]:
        if not isinstance(value, list | int | float):
            contents.others[name] = "text, null or an object"
            continue
        try:
            array = np.array(value)
        except ValueError:
            array = None
        if array is None or array.dtype.kind not in "fiub":
            raise UnreadableFile(
                f"{short_name(name)} in {file.name} is not a tensor: its lists differ in length, "
                "or hold null, text or integers beyond 64 bits. Write rectangular lists of "
                "numbers, with NaN as NaN."
            )
        kind = "float32" if array.dtype.kind == "f" else array.dtype.name
        contents.tensors[name] = Tensor(
            file.name, array.shape, kind, array.dtype, partial(io.BytesIO, array.tobytes())
        )
