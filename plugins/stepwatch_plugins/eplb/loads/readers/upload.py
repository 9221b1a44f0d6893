"""Sending each file of an upload to its reader."""

import re
from collections.abc import Sequence
from typing import Any

from stepwatch.sdk import InputFile, UnreadableFile, shorten
from stepwatch_plugins.eplb.loads.parts import Parts
from stepwatch_plugins.eplb.loads.readers.csv_files import LongCounts, add_csv
from stepwatch_plugins.eplb.loads.readers.documents import add_document
from stepwatch_plugins.eplb.loads.readers.matrices import add_placement, recording_of
from stepwatch_plugins.eplb.loads.readers.numpy_files import read_npy, read_npz
from stepwatch_plugins.eplb.loads.readers.ranks import RankSums, add_records, add_statistics
from stepwatch_plugins.eplb.loads.readers.torch_file import open_torch_file
from stepwatch_plugins.eplb.loads.recognition import (
    ARRAY_KEYS,
    COUNT_KEYS,
    container_of,
    is_named_as_placement,
)


def read_parts(files: Sequence[InputFile]) -> Parts:
    """Read all files. One that is damaged refuses them all: the rest would give wrong figures."""
    reader = _Reader()
    parts = reader.parts
    latest = {_name_as_sent(file): file for file in files}
    for file in files:
        if latest[_name_as_sent(file)] is not file:
            parts.warnings.append(f"{file.name} was sent more than once; the last one is used.")
        elif not reader.add(file):
            parts.warnings.append(f"{file.name} holds no expert loads or placement; left out.")
    parts.recordings += [
        sums.recording() for sums in (reader.passes, reader.statistics) if sums.files
    ]
    if reader.long_counts.files:
        parts.recordings.append(reader.long_counts.recording(parts))
    return parts


def _name_as_sent(file: InputFile) -> str:
    # The service puts a later upload's file into a folder when its name is taken.
    return re.sub(r"^upload-\d+/", "", file.name)


class _Reader:
    def __init__(self) -> None:
        self.parts = Parts()
        self.passes = RankSums("slots")
        self.statistics = RankSums("experts or slots")
        self.long_counts = LongCounts()

    def add(self, file: InputFile) -> bool:
        """Read one file, and tell whether it is of this format."""
        match container_of(file):
            case "torch":
                with open_torch_file(file) as saved:
                    return self._add_value(file, saved)
            case "npz":
                arrays = read_npz(file, (*ARRAY_KEYS, *COUNT_KEYS))
                return self._add_value(file, arrays.get("arr_0", arrays))
            case "npy":
                return self._add_value(file, read_npy(file))
            case "json":
                return self._add_value(file, file.json())
            case "yaml":
                return self._add_value(file, _read_yaml(file))
            case "safetensors":
                return add_statistics(self.statistics, file)
            case "csv":
                add_csv(self.parts, self.long_counts, file)
                return True
            case "pickle":
                raise UnreadableFile(
                    f"{file.name} is a plain pickle, which is never loaded. Record again with a "
                    "TensorRT-LLM that writes rank<N>.safetensors, or save the counts as .npz."
                )
        return False

    def _add_value(self, file: InputFile, value: Any) -> bool:
        if value is None or isinstance(value, str | int | float):
            return False
        if isinstance(value, dict):
            return self._add_dict(file.name, value)
        if is_named_as_placement(file):
            add_placement(self.parts, file.name, value)
        else:
            self.parts.recordings.append(recording_of(file.name, "the matrix", value))
        return True

    def _add_dict(self, file: str, document: dict[Any, Any]) -> bool:
        is_known = add_document(self.parts, file, document)
        records = document.get("records")
        if isinstance(records, list) and document.get("last_physical_to_logical_map") is not None:
            if not records:
                raise UnreadableFile(
                    f"{file} has no records. Call /start_expert_distribution_record, send "
                    "traffic, and then stop and dump."
                )
            add_records(self.passes, file, records, self.parts.placements[-1])
        return is_known


def _read_yaml(file: InputFile) -> Any:
    import yaml

    try:
        return yaml.safe_load(file.text())
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise UnreadableFile(
            f"{file.name} is not valid YAML ({shorten(' '.join(str(error).split()), 160)}). "
            "If it was cut off, send the whole file."
        ) from None
