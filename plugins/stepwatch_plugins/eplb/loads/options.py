"""What the user can say about the deployment."""

from pydantic import Field

from stepwatch.sdk import Options
from stepwatch_plugins.eplb.loads.limits import MAX_WIDTH


class EplbOptions(Options):
    gpus: int | None = Field(
        default=None, gt=0, le=MAX_WIDTH, description="GPUs that share the experts (the EP size)."
    )
    nodes: int | None = Field(
        default=None, gt=0, le=MAX_WIDTH, description="Nodes that hold those GPUs."
    )
    groups: int | None = Field(
        default=None,
        gt=0,
        le=MAX_WIDTH,
        description="Expert groups (DeepSeek-V3: 8), for a hierarchical rebalance estimate.",
    )
    experts: int | None = Field(
        default=None,
        gt=0,
        le=MAX_WIDTH,
        description="Logical experts in a layer, where the files show only the ids in use.",
    )
    slots: int | None = Field(
        default=None,
        gt=0,
        le=MAX_WIDTH,
        description="Slots in a layer for the rebalance estimate. Default: as many as now.",
    )
