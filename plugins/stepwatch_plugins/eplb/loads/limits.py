"""How much one upload may describe. Sizes are checked before anything is allocated."""

from stepwatch.sdk import UnreadableFile

MAX_LAYERS = 1024
MAX_WIDTH = 8192
"""Experts or slots in one layer."""
MAX_CELLS = 2**19
"""Layers × width. DeepSeek-V3 has 17,568."""
MAX_VALUES = 2**27
"""Numbers in one file or recording. A default DeepSeek-V3 dump has 15.6 million."""
MAX_PICKLE_BYTES = 64 * 2**20


def require_values(file: str, count: int) -> None:
    if count > MAX_VALUES:
        raise UnreadableFile(
            f"{file} claims more than {MAX_VALUES:,} numbers, which is the limit. "
            "Record fewer steps, or add them up before saving."
        )


def require_shape(file: str, layers: int, width: int, steps: int = 1) -> None:
    if layers > MAX_LAYERS or width > MAX_WIDTH or layers * width > MAX_CELLS:
        raise UnreadableFile(
            f"{file} describes {layers:,} layers of {width:,} experts or slots; the limits are "
            f"{MAX_LAYERS:,} layers, {MAX_WIDTH:,} in a layer and {MAX_CELLS:,} in all. "
            "Check that it is the right file, with a row for each layer."
        )
    require_values(file, steps * layers * width)
