"""Sorting a dump's files into compilations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from stepwatch.sdk import InputFile, shorten
from stepwatch_plugins.xla.frames import MAX_NAME_CHARS

# --xla_dump_include_timestamp puts a number before the name.
_IN_DUMP = re.compile(r"(?:^|/)(?:\d+\.)?module_\d{4,12}\.")
_MODULE_FILE = re.compile(r"(?:\d+\.)?module_(\d{4,12})\.(.{1,500})")
_AFTER = r"(?:sm_\d+\.\d+[a-z]?_gpu_|\w+_)?after_optimizations"
_ROLES = {
    "before": re.compile(r"\.before_optimizations\.txt$"),
    "after": re.compile(rf"\.{_AFTER}\.txt$"),
    "buffers": re.compile(rf"\.{_AFTER}-buffer-assignment\.txt$"),
    "usage": re.compile(rf"\.{_AFTER}-memory-usage-report\.txt$"),
    "options": re.compile(r"\.debug_options$"),
}
_PER_PASS = re.compile(r"\.\d{4}\.[^/]*?\.(?:after|before)_(?!optimizations)")
_NAME_TAIL = re.compile(r"(?:\.\d+)?(?:\.cl_\d+)?$")


@dataclass
class ModuleFiles:
    """The files of one compilation, by role. A lone module has no `id`, and its text names it."""

    id: int | None
    name: str
    folder: str
    files: dict[str, InputFile] = field(default_factory=dict)


def is_in_dump(file: InputFile) -> bool:
    return bool(_IN_DUMP.search(file.name))


def is_module_text(file: InputFile) -> bool:
    return file.head(512).lstrip().startswith("HloModule ")


def module_name(text: str) -> str:
    """Drop the number that makes a name unique: `SyncTensorsGraph.32` is `SyncTensorsGraph`."""
    return _NAME_TAIL.sub("", shorten(text.strip(), MAX_NAME_CHARS), count=1) or "unnamed"


def find_modules(files: Sequence[InputFile], warnings: list[str]) -> list[ModuleFiles]:
    """Return each distinct id and name once, in the order of compilation, then lone modules."""
    copies: dict[tuple[int, str], dict[str, ModuleFiles]] = {}
    lone, strays = [], []
    for file in sorted(files, key=lambda file: file.name):
        named = _MODULE_FILE.fullmatch(file.basename)
        role, stem = _role(named[2]) if named else ("", "")
        if named and role:
            key, folder = (int(named[1]), module_name(stem)), file.name.rpartition("/")[0]
            by_folder = copies.setdefault(key, {})
            by_folder.setdefault(folder, ModuleFiles(*key, folder)).files.setdefault(role, file)
        elif not is_in_dump(file):
            lone.append(file)
        elif not _PER_PASS.search(file.basename[:500]):
            strays.append(file)
    if shared := sum(len(by_folder) > 1 for by_folder in copies.values()):
        warnings.append(
            f"{shared:,} of the modules are in several folders under one id and name, as when "
            "each host writes a dump. Each is counted once."
        )
    modules = [max(copies[key].values(), key=lambda m: len(m.files)) for key in sorted(copies)]
    for file in lone if modules else [*lone, *strays]:
        if is_module_text(file):
            role = "before" if "before_optimizations" in file.basename else "after"
            modules.append(ModuleFiles(None, "", "", {role: file}))
    return modules


def _role(rest: str) -> tuple[str, str]:
    if not _PER_PASS.search(rest):
        for role, pattern in _ROLES.items():
            if match := pattern.search(rest):
                return role, rest[: match.start()]
    return "", ""
