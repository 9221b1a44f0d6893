"""Joining an upload's parts into one deployment: its loads, its placement and its sizes."""

from dataclasses import dataclass, field, replace

import numpy as np

from stepwatch.sdk import UnreadableFile, counted
from stepwatch_plugins.eplb.balance import Floats
from stepwatch_plugins.eplb.loads.limits import MAX_WIDTH, require_shape
from stepwatch_plugins.eplb.loads.options import EplbOptions
from stepwatch_plugins.eplb.loads.parts import Array, Parts, Placement, Recording


@dataclass
class Deployment:
    """`moe_rows` index the recording's layers with load; `placed_rows` the placement's for them.

    Without loads, or with a `mismatch`, `placed_rows` are all of the placement's rows.
    """

    recording: Recording | None
    placement: Placement | None
    experts: int = 0
    gpus: int | None = None
    nodes: int | None = None
    groups: int | None = None
    counts_slots: bool = False
    moe_rows: list[int] = field(default_factory=list)
    placed_rows: list[int] = field(default_factory=list)
    mismatch: str = ""


def assemble(name: str, parts: Parts, options: EplbOptions) -> Deployment:
    """Pair the parts up. Warnings and doubts are added to `parts`."""
    recording = _one_recording(name, parts)
    placement, rival = _one_placement(parts, recording)
    if not recording and not placement:
        raise UnreadableFile(
            f"{name} holds neither expert loads nor a placement. Send a recorder dump, or a file "
            "with logical_count, weight, phy2log, physical_to_logical_map, layer_list or "
            "initial_global_assignments (an online TensorRT-LLM config has none)."
        )
    if rival and not recording:
        raise UnreadableFile(f"{rival}. Send each as a run of its own.")
    found = Deployment(
        recording,
        placement,
        gpus=options.gpus or parts.stated.get("gpus"),
        nodes=options.nodes or parts.stated.get("nodes"),
        groups=options.groups or parts.stated.get("groups"),
    )
    found.placed_rows = list(range(len(placement.rows))) if placement else []
    _settle_columns(found, parts, options.experts)
    if recording:
        found.moe_rows = np.flatnonzero(recording.counts.any(axis=(0, 2))).tolist()
        if placement:
            found.mismatch = rival or found.mismatch or _pair_layers(found, recording, placement)
        if recording.ranks and found.counts_slots:
            _settle_ranks(found, recording, parts)
    return found


def valid_ids(row: Floats, experts: int) -> Array:
    is_valid: Array = (row >= 0) & (row < experts) & (row == np.floor(row))
    return is_valid


def _one_recording(name: str, parts: Parts) -> Recording | None:
    if not parts.recordings:
        return None
    used = [each for each in parts.recordings if each.counts.any()]
    if not used:
        raise UnreadableFile(
            f"Every count in {parts.recordings[0].files[0]} is zero: nothing was recorded. "
            "Start the recorder before sending traffic, and dump it afterwards."
        )
    for each in parts.recordings:
        if not any(each is kept for kept in used):
            parts.warnings.append(f"Every count in {each.files[0]} is zero; left out.")
    first, *others = used
    if not others:
        return first
    for other in others:
        shapes = [(each.columns, each.layers, each.counts.shape[2]) for each in (first, other)]
        if shapes[0] != shapes[1]:
            raise UnreadableFile(
                f"{first.files[0]} and {other.files[0]} hold loads of different kinds or shapes. "
                "Send each as a run of its own, or with params that tell them apart."
            )
    steps = sum(len(each.counts) for each in used)
    require_shape(name, len(first.layers), first.counts.shape[2], steps)
    parts.warnings.append(
        f"{len(used)} files hold loads, and were added up as steps of one recording. "
        "To compare them instead, send each as a run of its own."
    )
    files = [each.files[0] for each in used]
    return replace(first, files=files, counts=np.concatenate([each.counts for each in used]))


def _one_placement(parts: Parts, recording: Recording | None) -> tuple[Placement | None, str]:
    """Return the placement, and a sentence if another one contradicts it."""
    placements = parts.placements
    if recording and recording.columns == "slots":
        # A dump knows the placement that its slots were counted under.
        placements = [each for each in placements if each.file in recording.files]
        for other in parts.placements:
            if not _is_equal(placements[0], other) and other.file not in recording.files:
                parts.warnings.append(
                    f"The dumps' own placement is used, not that of {other.file}."
                )
    for other in placements[1:]:
        if not _is_equal(placements[0], other):
            return placements[0], f"{placements[0].file} and {other.file} hold different placements"
    return next(iter(placements), None), ""


def _is_equal(one: Placement, other: Placement) -> bool:
    return len(one.rows) == len(other.rows) and all(
        np.array_equal(*rows, equal_nan=True) for rows in zip(one.rows, other.rows, strict=True)
    )


def _settle_columns(found: Deployment, parts: Parts, option: int | None) -> None:
    """Decide how many experts there are, and whether the recording counts them or slots."""
    recording, placement = found.recording, found.placement
    ids = np.concatenate(placement.rows) if placement else np.zeros(0)
    highest = int(ids[valid_ids(ids, MAX_WIDTH)].max(initial=-1))
    logcnt_width = 0 if parts.replica_counts is None else parts.replica_counts.shape[1]
    found.experts = option or logcnt_width or highest + 1
    if not recording:
        return
    name, width = recording.files[0], recording.counts.shape[2]
    if recording.columns in ("experts", "experts in use"):
        is_open = recording.columns == "experts in use"
        found.experts = option or (max(width, found.experts) if is_open else width)
        if found.experts < width or (found.experts > width and not is_open):
            raise UnreadableFile(
                f"{name} has loads for {width} experts, but the option experts is {option}. "
                "Correct the option or leave it out."
            )
        if is_open:
            require_shape(name, len(recording.layers), found.experts)
            recording.counts = np.pad(
                recording.counts, ((0, 0), (0, 0), (0, found.experts - width))
            )
    elif placement:
        _settle_slots_or_experts(found, parts, recording, len(placement.rows[0]))
    else:
        found.counts_slots = True
        found.experts = option or width
        if found.experts != width or "slots" in parts.stated:
            parts.warnings.append(
                f"{name} counts slots, and no file says which expert is in each: figures for "
                "experts are left out. Figures for GPUs are not affected."
            )
            found.experts = option or 0


def _settle_slots_or_experts(
    found: Deployment, parts: Parts, recording: Recording, slots: int
) -> None:
    name, width = recording.files[0], recording.counts.shape[2]
    is_unsure = recording.columns == "experts or slots"
    found.counts_slots = not (is_unsure and width == found.experts < slots)
    if found.counts_slots and width != slots:
        found.mismatch = f"{name} has {width} counts in a layer, and the placement {slots} slots"
    elif is_unsure and width == found.experts == slots:
        parts.warnings.append(
            f"With as many slots as experts, {name} could count either. It is read as counting "
            "slots, which is right if the placement was in use while it was recorded."
        )


def _pair_layers(found: Deployment, recording: Recording, placement: Placement) -> str:
    # Both lists of layers are sorted, so equal sets of numbers also pair by position.
    if len(placement.layers) == len(recording.layers):
        found.placed_rows = found.moe_rows
    elif len(placement.layers) != len(found.moe_rows):
        return (
            f"{recording.files[0]} has {counted(len(recording.layers), 'layer')} "
            f"({len(found.moe_rows)} with load), and {placement.file} has {len(placement.layers)}"
        )
    return ""


def _settle_ranks(found: Deployment, recording: Recording, parts: Parts) -> None:
    is_stated = found.gpus is not None
    gpus = found.gpus or max(recording.ranks) + 1
    missing = [rank for rank in range(gpus) if rank not in recording.ranks]
    if not missing:
        found.gpus = gpus
        if gpus == 1 and not is_stated:
            parts.warnings.append(
                "Only rank 0 was sent, so one GPU is assumed, and one GPU is always balanced. "
                "If there are more, send their files to the same run."
            )
        return
    text = (
        f"the files of {len(missing)} of {gpus} ranks are missing, first that of rank {missing[0]}"
    )
    used = np.asarray(recording.counts.any(axis=(0, 1)))
    # In some dispatch modes a rank counts only its own slots: the others' GPUs would look idle.
    if is_stated and len(used) % gpus == 0 and used.reshape(gpus, -1).any(axis=1).all():
        parts.warnings.append(f"The figures cover only part of the traffic: {text}.")
    else:
        parts.doubts.append(text)
