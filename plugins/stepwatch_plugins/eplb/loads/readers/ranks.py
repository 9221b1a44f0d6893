"""Adding up the files that SGLang's detail recorder and TensorRT-LLM write for each rank."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from stepwatch.sdk import InputFile, UnreadableFile, shorten
from stepwatch_plugins.eplb.balance import Floats
from stepwatch_plugins.eplb.loads.limits import MAX_LAYERS, MAX_WIDTH, require_shape
from stepwatch_plugins.eplb.loads.parts import Array, Columns, Placement, Recording
from stepwatch_plugins.eplb.loads.readers.matrices import as_array, require_counts, whole_number
from stepwatch_plugins.eplb.loads.recognition import RANK_FILE

_STATISTIC_KEY = re.compile(r"([0-9]{1,18})_([0-9]{1,9})")
_STATISTIC_TYPES = ("I64", "I32", "I16", "U64", "U32", "F64", "F32")


class RankSums:
    """Counts added up over ranks, for each step. `columns` says what the engine counts."""

    def __init__(self, columns: Columns) -> None:
        self.files: list[str] = []
        self._columns = columns
        self._sums: dict[tuple[int, int], Floats] = {}
        self._layers: set[int] = set()
        self._sources: dict[tuple[int, int], str] = {}
        self._shape: tuple[int, ...] = ()

    def add(self, file: str, rank: int, step: int, first_layer: int, counts: Array) -> None:
        """Add counts [layer, column] whose rows begin at `first_layer`."""
        if (other := self._sources.setdefault((rank, step), file)) != file:
            raise UnreadableFile(
                f"{other} and {file} both hold step {step} of rank {rank}. "
                "Send each recording as a run of its own, or with params that tell them apart."
            )
        self._shape = self._shape or counts.shape
        if counts.ndim != 2 or not counts.size or counts.shape != self._shape:
            raise UnreadableFile(
                f"In {file}, the counts of step {step} are empty or differ in shape from the "
                "others. Send the rank files of one recording."
            )
        require_shape(file, first_layer + len(counts), counts.shape[1])
        require_counts(file, counts)
        if (step, first_layer) in self._sums:
            self._sums[step, first_layer] += counts
        else:
            require_shape(file, len(counts), counts.shape[1], len(self._sums) + 1)
            self._sums[step, first_layer] = counts.astype(np.float64)
            self._layers.update(range(first_layer, first_layer + len(counts)))
        if self.files[-1:] != [file]:
            self.files.append(file)

    def recording(self) -> Recording:
        """Return the sums, and let go of them."""
        steps = {step: index for index, step in enumerate(sorted({key[0] for key in self._sums}))}
        rows = {layer: index for index, layer in enumerate(sorted(self._layers))}
        require_shape(self.files[0], len(rows), self._shape[1], len(steps))
        counts = np.zeros((len(steps), len(rows), self._shape[1]))
        while self._sums:
            (step, layer), block = self._sums.popitem()
            counts[steps[step], rows[layer] : rows[layer] + len(block)] = block
        ranks = frozenset(rank for rank, _ in self._sources)
        return Recording(self.files, counts, list(rows), self._columns, ranks)


def add_records(sums: RankSums, file: str, records: Sequence[Any], placement: Placement) -> None:
    """Add one SGLang detail dump. Of a record, only its ids and its routing are ever read."""
    for record in records:
        if not isinstance(record, dict):
            raise _no_counts(file)
        rank = whole_number(file, "a record's rank", record.get("rank"), 0, MAX_WIDTH - 1)
        step = whole_number(file, "forward_pass_id", record.get("forward_pass_id"), 0, 2**62)
        if record.get("global_physical_count") is not None:
            counts = as_array(file, "global_physical_count", record["global_physical_count"])
        elif record.get("topk_ids_of_layer") is not None:
            chosen = as_array(file, "topk_ids_of_layer", record["topk_ids_of_layer"])
            counts = _tally(file, chosen, len(placement.rows), len(placement.rows[0]))
        else:
            raise _no_counts(file)
        sums.add(file, rank, step, 0, counts)


def _no_counts(file: str) -> UnreadableFile:
    return UnreadableFile(
        f"{file} has a record with neither global_physical_count nor topk_ids_of_layer. "
        "Send the file as SGLang's recorder wrote it."
    )


def _tally(file: str, chosen: Array, layers: int, slots: int) -> Array:
    if not chosen.size:
        return np.zeros((layers, slots))
    if (
        chosen.ndim != 3
        or len(chosen) > MAX_LAYERS
        or not -1 <= chosen.min() <= chosen.max() < slots
    ):
        raise UnreadableFile(
            f"In {file}, topk_ids_of_layer is not [layers, tokens, k] with slot ids below {slots}. "
            "Send the file as SGLang's recorder wrote it."
        )
    return np.array([np.bincount(ids[ids >= 0].astype(np.int64), None, slots) for ids in chosen])


def add_statistics(sums: RankSums, file: InputFile) -> bool:
    """Add one TensorRT-LLM rank file, and tell whether it is one."""
    named = RANK_FILE.search(file.basename)
    try:
        with safe_open(file.path, framework="numpy") as tensors:
            keys = [
                match for key in tensors.offset_keys() if (match := _STATISTIC_KEY.fullmatch(key))
            ]
            if not named:
                if keys:
                    raise UnreadableFile(
                        f"{file.name} does not say which rank wrote it. "
                        "Keep the names rank0.safetensors, rank1.safetensors and so on."
                    )
                return False
            for key in keys:
                header = tensors.get_slice(key[0])
                shape = header.get_shape()
                if len(shape) != 1 or header.get_dtype() not in _STATISTIC_TYPES:
                    raise SafetensorError(f"{key[0]} is not a list of counts")
                require_shape(file.name, 1, shape[0])
                counts = tensors.get_tensor(key[0])[None]
                sums.add(file.name, int(named[1]), int(key[1]), int(key[2]), counts)
    except SafetensorError as error:
        raise UnreadableFile(
            f"{file.name} is not a whole file of expert statistics ({shorten(str(error), 120)}). "
            "Copy it again once the job has finished writing it."
        ) from None
    if not keys:
        raise UnreadableFile(
            f"{file.name} holds no counts. Set EXPERT_STATISTIC_ITER_RANGE to iterations that the "
            "job reaches."
        )
    return True
