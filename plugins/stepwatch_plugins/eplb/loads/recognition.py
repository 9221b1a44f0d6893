"""Telling which files hold expert loads or placements, from their names and first bytes."""

import re
import zipfile
from collections.abc import Sequence
from typing import Literal

from stepwatch.sdk import Claim, InputFile

Container = Literal["torch", "npz", "npy", "safetensors", "pickle", "json", "yaml", "csv"]
Content = Literal["loads", "placement", "both", "companion"]

LOAD_KEYS = ("logical_count", "weight")
PLACEMENT_KEYS = ("physical_to_logical_map", "phy2log", "last_physical_to_logical_map")
COUNT_KEYS = {
    "num_gpus": "gpus",
    "ep_size": "gpus",
    "num_nodes": "nodes",
    "num_groups": "groups",
    "num_replicas": "slots",
    "num_slots": "slots",
}
ARRAY_KEYS = (*LOAD_KEYS, *PLACEMENT_KEYS, "logcnt")
RANK_FILE = re.compile(r"rank_?(\d{1,6})\.(?:safetensors|pkl)$")
LONG_CSV_COLUMNS = ("layer_id", "expert_id", "count")

_TENSOR_COMPARE_NAME = re.compile(r"reference\.|candidate", re.IGNORECASE)
_SURELY_A_PLACEMENT = re.compile(r"phy2log|physical_to_logical|expert_map", re.IGNORECASE)
_JSON_KEY = re.compile(r'[{}]|"(\w{1,40})"\s{0,80}:\s{0,80}(\[\s{0,80}[\[{]|\d)')
_YAML_KEY = re.compile(
    r"^(initial_global_assignments|num_slots|layer_updates_per_iter) ?:", re.MULTILINE
)
_BARE_TENSOR = re.compile(rb"\x80.{1,12}torch\._utils.{1,4}_rebuild_tensor_v2", re.DOTALL)
_NUMBER_ROW = re.compile(r'[-+.\deE,;\t" ]+')
_WIDE_HEADER = re.compile(r'[# "]*(layer(_id)?|[a-z_ ]{0,12}0|)"?[,;\t]', re.IGNORECASE)
_PEEK_BYTES = 2**20


def recognise(files: Sequence[InputFile]) -> Claim:
    """Claim the engines' files, and plain matrices where they complete them."""
    files = [file for file in files if not _TENSOR_COMPARE_NAME.match(file.basename)]
    contents = {file: content for file in files if (content := _content(file))}
    if "meta_info.json" in (file.basename for file in contents):
        contents |= {file: "loads" for file in files if RANK_FILE.search(file.basename)}
    has_loads = bool({"loads", "both"} & set(contents.values()))
    has_placement = bool({"placement", "both"} & set(contents.values()))
    likely = [file for file in files if file not in contents and _is_bare_tensor(file)]
    has_loads |= any(not is_named_as_placement(file) for file in likely)
    if has_loads != has_placement:
        likely += [
            file
            for file in files
            if file not in contents
            and is_named_as_placement(file) == has_loads
            and _is_plain_matrix(file)
        ]
    mine = [file for file in files if file in contents or file in likely]
    return Claim(mine, "shared" if likely else "exclusive")


def is_named_as_placement(file: InputFile) -> bool:
    """Tell whether a bare matrix is a placement rather than loads."""
    name = re.sub(r"heat[-_ ]?map", "", file.basename.lower())
    return "map" in name or bool(_SURELY_A_PLACEMENT.search(name))


def container_of(file: InputFile) -> Container | None:
    """Name the reader for a file, whatever it holds."""
    start = file.head_bytes(8)
    if start.startswith(b"\x93NUMPY") or file.suffix == ".npy":
        return "npy"
    by_suffix: dict[str, Container] = {
        ".pt": "torch",
        ".pth": "torch",
        ".npz": "npz",
        ".safetensors": "safetensors",
        ".pkl": "pickle",
        ".json": "json",
        ".yaml": "yaml",
        ".yml": "yaml",
        ".csv": "csv",
        ".tsv": "csv",
    }
    if file.suffix in by_suffix:
        return by_suffix[file.suffix]
    head = file.head(4096).lstrip()
    if re.match(r'\{\s*"|\[\s*\[', head):
        return "json"
    if _YAML_KEY.search(head):
        return "yaml"
    return "csv" if _has_long_header(head) or _has_rows_of_numbers(head) else None


def _content(file: InputFile) -> Content | None:
    container = container_of(file)
    if container in ("torch", "npz"):
        keys = _archive_keys(file)
        if not keys and file.basename.startswith("expert_distribution"):
            return "loads"
        return _content_of_keys(keys)
    if container == "json":
        return _content_of_keys(_json_keys(file))
    if container == "yaml":
        keys = set(_YAML_KEY.findall(file.head()))
        if "initial_global_assignments" in keys:
            return "placement"
        return "companion" if len(keys) == 2 else None
    if container == "safetensors" and RANK_FILE.search(file.basename):
        return "loads" if re.search(rb'"\d{1,9}_\d{1,4}" ?:', file.head_bytes()) else None
    if container == "csv" and _has_long_header(file.head(4096)):
        return "loads"
    if _SURELY_A_PLACEMENT.search(file.basename) and _is_plain_matrix(file):
        return "placement"
    return None


def _content_of_keys(keys: set[str]) -> Content | None:
    has_placement = not keys.isdisjoint((*PLACEMENT_KEYS, "layer_list"))
    # A saved linear layer has a `weight` too.
    has_loads = bool(keys & {"logical_count", "records"}) or (
        "weight" in keys and "bias" not in keys
    )
    if has_placement:
        return "both" if has_loads else "placement"
    if has_loads and keys != {"records"}:
        return "loads"
    return "companion" if "num_experts_per_token" in keys else None


def _json_keys(file: InputFile) -> set[str]:
    """Find top-level keys that hold a matrix, without parsing the file."""
    head = file.head()
    if not head.lstrip().startswith("{"):
        return set()
    keys, depth = set(), 0
    for match in _JSON_KEY.finditer(head):
        if match[1] and depth == 1 and match[2][0] == "[":
            keys.add(match[1] if match[0][-1] == "[" or match[1] == "layer_list" else "")
        depth += match[0].count("{") - match[0].count("}")
    if "device_" not in head:
        keys.discard("layer_list")
    if file.basename == "meta_info.json" and '"num_experts_per_token"' in head:
        keys.add("num_experts_per_token")
    if keys - {"", "layer_list"} and file.size_bytes > len(head):
        # One matrix can fill the head and hide the next key.
        keys.update(key for key in (*LOAD_KEYS, *PLACEMENT_KEYS) if file.contains(f'"{key}":'))
    return keys


def _archive_keys(file: InputFile) -> set[str]:
    names, pickled = _peek(file)
    keys = {name.removesuffix(".npy") for name in names if name.endswith(".npy")}
    if b"global_physical_count" in pickled or b"topk_ids_of_layer" in pickled:
        keys |= {"records", "last_physical_to_logical_map"}
    for key in (*LOAD_KEYS, *PLACEMENT_KEYS, "bias"):
        # A pickled string follows its length, so `layers.0.weight` is no match.
        lengths = (len(key).to_bytes(4, "little"), bytes([0x8C, len(key)]))
        if any(length + key.encode() in pickled for length in lengths):
            keys.add(key)
    return keys


def _peek(file: InputFile) -> tuple[list[str], bytes]:
    """Return an archive's entry names and the start of its pickle."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            names = archive.namelist()
            for name in names:
                if name.endswith("/data.pkl"):
                    with archive.open(name) as stream:
                        return names, stream.read(_PEEK_BYTES)
            return names, b""
    except Exception:
        # zipfile raises many kinds of error. A cut-off or old-style file still shows its keys
        # near its start, and claiming it lets the reader say what is wrong.
        head = file.head_bytes()
        return [f"{key}.npy" for key in ARRAY_KEYS if f"{key}.npy".encode() in head], head


def _is_bare_tensor(file: InputFile) -> bool:
    return container_of(file) == "torch" and bool(_BARE_TENSOR.match(_peek(file)[1]))


def _is_plain_matrix(file: InputFile) -> bool:
    container = container_of(file)
    if container == "npy":
        return bool(re.search(rb"'shape': \(\d+, \d", file.head_bytes(512)))
    if container == "json":
        return bool(re.match(r"\s*\[\s*\[[\s\[]*\d", file.head(4096)))
    return container == "csv" and _has_rows_of_numbers(file.head())


def _has_long_header(head: str) -> bool:
    lines = head.lower().split("\n", 8)[:8]
    cells = ({cell.strip('" ') for cell in re.split(r"[,;\t]", line)} for line in lines)
    return any(each.issuperset(LONG_CSV_COLUMNS) for each in cells)


def _has_rows_of_numbers(head: str) -> bool:
    lines = [line for line in head.split("\n", 8)[:8] if line.strip()]
    if lines and not _NUMBER_ROW.fullmatch(lines[0]) and _WIDE_HEADER.match(lines[0]):
        del lines[0]
    return bool(lines) and all(_NUMBER_ROW.fullmatch(line) for line in lines)
