"""Dumps of made-up models, in both of the forms that torch writes."""

import json
from collections import Counter

from tests.support.parsing import report_of

FORMAT = "comm-debug"
REDUCE = "c10d_functional.all_reduce"
GATHER = "c10d_functional.all_gather_into_tensor"
MESH = "DeviceMesh((tp=2), 'cpu', stride=(1,))"
HEADINGS = {
    "forward": "FORWARD PASS",
    "backward": "BACKWARD PASS",
    "checkpointing": "ACTIVATION CHECKPOINTING",
}


def operation(name="aten.mm.default", shapes=([8, 4],), shardings=("(Shard(dim=0),)",), mesh=MESH):
    return {
        "name": name,
        "input_shape": [f"torch.Size({shape})" for shape in shapes],
        "input_sharding": list(shardings),
        "device_mesh": mesh if shapes else "",
    }


def module(name, *children, forward=(), backward=(), parameters=None, ops=(), recomputed=()):
    """Return a node that itself issues `forward` and `backward`, and counts its children's too."""
    node = {
        "fqn": name,
        "module_type": "" if name == "Global" else "class 'net.Block'",
        "parameters": list((parameters or {}).items()),
        "children": list(children),
    }
    for key, own in (("collectives_forward", forward), ("collectives_backward", backward)):
        counts = Counter(own)
        for child in children:
            counts.update(dict(child[key]))
        node[key] = list(counts.items())
    operations = {"forward": ops, "backward": (), "checkpointing": recomputed}
    return node | {f"operations_{phase}": list(found) for phase, found in operations.items()}


def model(layers=2, name="Net", up=lambda index: {}):
    """Return layers with an MLP each. `up` gives a layer's changes to its `mlp.up`."""

    def layer(index):
        path = f"{name}.layers.{index}"
        usual = {
            "backward": [REDUCE],
            "parameters": {"weight": "(Shard(dim=0),)"},
            "ops": [operation()],
        }
        first = module(f"{path}.mlp.up", **(usual | up(index)))
        second = module(f"{path}.mlp.down", forward=[REDUCE])
        return module(path, module(f"{path}.mlp", first, second))

    return module("Global", module(name, *map(layer, range(layers))))


def as_json(node):
    return json.dumps(node, indent=4)


def as_table(node):
    return "".join(f"{line}\n" for line in _lines(node, ""))


def _lines(node, indent):
    yield indent + node["fqn"]
    if node["module_type"]:
        yield f"{indent}*module type: {node['module_type']}"
    if node["parameters"]:
        yield f"{indent}*Parameter List"
        yield from (f"{indent} *{name}: {placed}" for name, placed in node["parameters"])
    for phase, heading in HEADINGS.items():
        counts, operations = node.get(f"collectives_{phase}", ()), node[f"operations_{phase}"]
        if counts or operations:
            yield f"{indent}  {heading}"
        yield from (f"{indent}    *{name}: {count}" for name, count in counts)
        for each in operations:
            yield f"{indent}    **{each['name']}"
            if each["input_shape"]:
                yield f"{indent}      shape: [{', '.join(each['input_shape'])}]"
                yield f"{indent}      sharding: [{', '.join(each['input_sharding'])}]"
                yield f"{indent}      device mesh: {each['device_mesh']}"
    for child in node["children"]:
        yield from _lines(child, indent + "    ")


def report(node, write=as_json):
    return report_of(FORMAT, {"dump": write(node)})


def values(found):
    return {(each.metric, *each.params.values()): each.value for each in found.measurements}
