"""What a rebalance would gain and cost, and its placement as a file for SGLang."""

import json
from dataclasses import dataclass

from stepwatch_plugins.eplb import balance
from stepwatch_plugins.eplb.balance import Ints
from stepwatch_plugins.eplb.balancer import is_hierarchical, rebalance
from stepwatch_plugins.eplb.loads.limits import MAX_CELLS
from stepwatch_plugins.eplb.loads.snapshot import Snapshot

_LEAST_GAIN = 0.0005
"""Less than this does not show in three decimals."""


@dataclass(frozen=True)
class Estimate:
    """`current` and `moved` are None where there is no placement to start from."""

    balancedness: float
    current: float | None
    moved: int | None
    slots: int

    @property
    def speedup(self) -> float | None:
        """The bound on the speed-up of expert compute; None if there is no known gain."""
        if self.current is None or self.balancedness - self.current < _LEAST_GAIN:
            return None
        return self.balancedness / self.current


def propose(snapshot: Snapshot, slots: int, groups: int | None) -> list[str]:
    """Give the snapshot a proposed placement where one is possible; return warnings."""
    loads, gpus, experts = snapshot.loads, snapshot.gpus, snapshot.experts
    if loads is None or not gpus:
        return []
    if slots < experts or slots % gpus:
        return [
            f"No rebalance is estimated: {slots} slots cannot hold {experts} experts evenly on "
            f"{gpus} GPUs. Set the option slots, for instance to {-(-experts // gpus) * gpus}."
        ]
    if slots * len(loads) > MAX_CELLS:
        return [f"No rebalance is estimated for more than {MAX_CELLS:,} slots. Lower slots."]
    snapshot.proposal = rebalance(loads, slots, gpus, groups, snapshot.nodes)
    is_by_node = is_hierarchical(experts, gpus, groups, snapshot.nodes)
    snapshot.policy = "hierarchical" if is_by_node else "global"
    if groups and experts % groups:
        return [f"{experts} experts do not form {groups} equal groups, so the estimate is global."]
    return []


def estimate_of(snapshot: Snapshot) -> Estimate | None:
    loads, proposal, gpus = snapshot.loads, snapshot.proposal, snapshot.gpus
    if loads is None or proposal is None or not gpus:
        return None
    moved = None
    if snapshot.placement is not None:
        moved = balance.experts_moved(snapshot.placement, proposal, gpus)
    return Estimate(
        balance.score(loads, proposal, gpus), snapshot.balancedness, moved, proposal.size
    )


def sglang_file(snapshot: Snapshot, proposal: Ints) -> bytes:
    """Write a placement for `--init-expert-location`, which wants rows for dense layers too."""
    rows = balance.default_placement(
        snapshot.model_layer_count, snapshot.experts, proposal.shape[1]
    )
    rows[snapshot.model_layers] = proposal
    # SGLang passes every key on as an argument, so the file can hold nothing else.
    return json.dumps({"physical_to_logical_map": rows.tolist()}).encode()
