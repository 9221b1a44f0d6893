import pytest

from tests.plugins.collectives.dumps import (
    FORMAT,
    GATHER,
    REDUCE,
    as_json,
    as_table,
    model,
    module,
    operation,
    report,
)
from tests.support.parsing import FIXTURES, findings_of, report_of

STORY = FIXTURES / "comm-story"


def said(before, after):
    return [found.text for found in findings_of(FORMAT, report(before), report(after))]


def test_story_of_the_mlp_that_lost_its_sharded_activation():
    before, after = (report_of(FORMAT, STORY / name) for name in ("before", "after"))
    assert (before.value("total_collectives"), after.value("total_collectives")) == (18, 20)
    (found,) = findings_of(FORMAT, before, after)
    assert found.text == (
        "Transformer.layers.1.mlp gained 2 all-gathers: 1 forward in .up, 1 backward in .down. "
        "Total: 18 → 20."
    )
    assert found.place == "Transformer.layers.1.mlp"
    assert 0.9 <= found.strength <= 0.95
    assert "lost 2 all-gathers" in findings_of(FORMAT, after, before)[0].text


def test_another_form_or_noise_level_is_no_finding():
    noisy = model(up=lambda _: {"ops": [operation("aten.t.default"), operation()]})
    assert findings_of(FORMAT, report(model()), report(noisy, as_table)) == []
    quiet = "".join(
        line
        for line in as_table(model()).splitlines(keepends=True)
        if any(word in line for word in ("Global", "Net", "PASS", "c10d"))
    )
    assert findings_of(FORMAT, report(model()), report_of(FORMAT, {"dump": quiet})) == []


@pytest.mark.parametrize("name", ["FSDPNet", "Renamed"])
def test_a_renamed_root_is_no_finding(name):
    assert said(model(), model(name=name)) == []


def test_a_checkpoint_wrapper_is_no_finding():
    def net(wrap):
        inner = "Net.block._checkpoint_wrapped_module" if wrap else "Net.block"
        block = module(inner, module(f"{inner}.fc", forward=[REDUCE]), backward=[GATHER])
        return module("Global", module("Net", module("Net.block", block) if wrap else block))

    assert said(net(False), net(True)) == []


def test_layers_that_changed_alike_are_one_finding():
    after = model(32, up=lambda index: {} if index == 7 else {"forward": [GATHER]})
    assert said(model(32), after) == [
        "Each of the 31 modules Net.layers.{0-6,8-31}.mlp.up gained 1 all-gather in the forward "
        "pass. Total: 64 → 95."
    ]


def test_many_different_changes_give_a_few_findings_largest_first():
    texts = said(model(10), model(10, up=lambda index: {"forward": [GATHER] * (index + 1)}))
    assert texts[0].startswith("Net.layers.9.mlp.up gained 10 all-gathers")
    assert texts[4:] == [
        "Over all modules: all-gather forward 0 → 55. Counts changed in 6 more places."
    ]


def test_a_new_layer_is_named_rather_than_its_children():
    assert said(model(2), model(3)) == [
        "Net.layers.2 is new and issues 2 all-reduces: 1 forward, 1 backward. Total: 4 → 6."
    ]


def test_one_collective_for_another():
    assert said(model(1), model(1, up=lambda _: {"backward": [GATHER]})) == [
        "Net.layers.0.mlp.up gained 1 all-gather and lost 1 all-reduce: +1 all-gather backward, "
        "-1 all-reduce backward. The total stays 2."
    ]


def test_a_parent_is_not_given_a_sum_that_leaves_out_its_other_changes():
    def net(count):
        deep = module("Net.body", module("Net.body.fc", forward=[GATHER] * 3 * count))
        head = module("Net.head", forward=[GATHER] * 2 * count)
        return module("Global", module("Net", deep, head, forward=[GATHER] * count))

    assert said(net(0), net(1))[:3] == [
        "Net.body.fc gained 3 all-gathers in the forward pass. Total: 0 → 6.",
        "Net.head gained 2 all-gathers in the forward pass.",
        "Net, apart from its children, gained 1 all-gather in the forward pass.",
    ]


def test_calls_outside_modules():
    (text,) = said(module("Global", forward=[REDUCE]), module("Global", forward=[REDUCE] * 2))
    assert text.startswith("Code outside any module (Global) gained 1 all-reduce")


def test_blame_that_only_moves_is_context():
    before, after = (model(up=lambda i, at=at: {"forward": [GATHER] * (i == at)}) for at in (0, 1))
    (found,) = findings_of(FORMAT, report(before), report(after))
    assert found.strength == 0.3
    assert "away from Net.layers.0.mlp.up and to Net.layers.1.mlp.up" in found.text


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (
            {"parameters": {"weight": "(Replicate(),)"}},
            "Net.layers.0.mlp.up is sharded differently: weight Shard(dim=0) → Replicate().",
        ),
        (
            {"ops": [operation(shardings=["(Replicate(),)"])]},
            "aten.mm.default (forward) with other input shardings: Shard(dim=0) → Replicate().",
        ),
        ({"ops": [operation(shapes=[[16, 4]])]}, "with other input shapes: [8, 4] → [16, 4]."),
        ({"ops": [operation(mesh="DeviceMesh((tp=4))")]}, "stride=(1,)) → DeviceMesh((tp=4))."),
        ({"recomputed": [operation()]}, "recomputed by activation checkpointing: 0 → 1."),
    ],
)
def test_changes_that_leave_the_counts_alone(change, text):
    (found,) = said(model(1), model(1, up=lambda _: change))
    assert text in found


def test_a_cut_table_blames_no_module():
    def cut(node):
        return report(node, lambda node: as_table(node).partition("layers.1")[0])

    assert findings_of(FORMAT, report(model()), cut(model())) == []
    (found,) = findings_of(FORMAT, report(model()), cut(model(3)))
    assert (found.place, "all-reduce forward 2 → 3" in found.text) == ("", True)


def test_ranks_that_begin_to_disagree():
    after = report_of(FORMAT, {"0.json": as_json(model()), "1.json": as_json(model(3))})
    (found,) = findings_of(FORMAT, report(model()), after)
    assert found.text.startswith("The ranks disagree")
    assert findings_of(FORMAT, after, after) == []
