"""Which file is the reference, and which are candidates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stepwatch.sdk import Claim, InputFile, UnreadableFile, canonical_value, param_text
from stepwatch_plugins.validation.findings import some_names

_NAME = re.compile(
    r"(?:(reference)|candidate(?:-(.+))?)\.(?:npz|npy|safetensors|json|pt|pth|pkl)", re.IGNORECASE
)
_PICKLES = (".pt", ".pth", ".pkl")
_KEY = r'"(?:[^"\\]|\\.){0,500}"\s*:'
_NUMBER = r"(?:-?(?:\d[\d.eE+-]*|Infinity)|NaN|true|false)"
# A bare list, or an object that holds only numbers up to its first list or its end.
_STARTS_AS_TENSORS = re.compile(
    rf"\s*(?:\{{\s*(?:{_KEY}\s*{_NUMBER}\s*,\s*)*+{_KEY}\s*)?"
    rf"(?:\[[\[\s]*(?:{_NUMBER}|\])|{_NUMBER}\s*\}})"
)


@dataclass(frozen=True)
class Roles:
    reference: InputFile
    candidates: dict[str, InputFile]
    warnings: list[str]


def recognise(files: Sequence[InputFile]) -> Claim:
    """Claim files by name. Other formats use .json and .pt too, so those need more than a name."""
    named = [file for file in files if _NAME.fullmatch(file.basename)]
    sure = [file for file in named if _holds_tensors(file)]
    if not sure:
        return Claim(named, "fallback")
    filled = {_label(file) is None for file in sure}
    return Claim(
        [
            file
            for file in named
            if file in sure or file.suffix in _PICKLES or (_label(file) is None) not in filled
        ],
        "exclusive",
    )


def _holds_tensors(file: InputFile) -> bool:
    if file.suffix == ".json":
        return _STARTS_AS_TENSORS.match(file.head()) is not None
    return file.suffix not in _PICKLES


def _label(file: InputFile) -> str | None:
    """Return a candidate's label as its param reads, and None for the reference."""
    match = _NAME.fullmatch(file.basename)
    return param_text(canonical_value(match[2] or "default")) if match and not match[1] else None


def assign_roles(files: Sequence[InputFile]) -> Roles:
    """Give each role to the last file that is named for it."""
    chosen: dict[str | None, InputFile] = {}
    left_out, replaced = [], []
    for file in files:
        if not _NAME.fullmatch(file.basename):
            left_out.append(f"{file.name} is named as neither reference nor candidate.")
        elif file.suffix in _PICKLES:
            left_out.append(
                f"{file.name} is a pickle, which is never loaded; save it as .safetensors or .npz."
            )
        else:
            label = _label(file)
            if label in chosen:
                role = "the reference" if label is None else f"the candidate {label}"
                replaced.append(
                    f"Two files are {role}: the later {file.name} is used, and the earlier "
                    f"{chosen[label].name} is not."
                )
            chosen[label] = file
    reference = chosen.pop(None, None)
    candidates = {label: file for label, file in chosen.items() if label is not None}
    if reference is None or not candidates:
        missing = "reference" if reference is None else "candidate"
        raise UnreadableFile(
            f"There is no {missing} among {some_names([file.name for file in files])}. "
            + "".join(f"{reason} " for reason in left_out[:3])
            + "Send reference.EXT and candidate.EXT or candidate-LABEL.EXT to one run, where EXT "
            "is npz, npy, safetensors or json."
        )
    return Roles(reference, candidates, left_out + replaced)
