"""The ops that ONNX Runtime's optimizer writes into transformers, against ONNX Runtime."""

import numpy as np
import pytest

import kiln
from single_nodes import MICROSOFT, Fed, Graph, assert_agrees, check_node, integers
from text_models import normal, reference

i32 = np.int32
GQA = f"{MICROSOFT}.GroupQueryAttention"


def several(count, *shape):
    return list(normal(count, *shape))


def angles(positions, pairs):
    return np.cos(normal(positions, pairs)), np.sin(normal(positions, pairs))


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Gelu", (), {}),
        ("BiasGelu", (normal(24),), {}),
        ("FastGelu", (), {}),
        ("FastGelu", (normal(24),), {}),
        ("QuickGelu", (), {"alpha": 1.3}),
        ("FusedMatMul", (normal(7, 24),), {"transB": 1, "alpha": 0.3}),
        ("FusedMatMul", (normal(2, 5, 7),), {"transA": 1, "transBatchA": 1, "transBatchB": 1}),
    ],
)
def test_fused_op(device, op, operands, attributes):
    check_node(device, f"{MICROSOFT}.{op}", Fed(normal(2, 5, 24)), *operands, **attributes)


def test_simplified_layer_normalization(device):
    check_node(device, "SimplifiedLayerNormalization", Fed(normal(2, 5, 24)), normal(24), epsilon=0.1, outputs=2)


@pytest.mark.parametrize(("op", "weights"), [("SkipLayerNormalization", 3), ("SkipSimplifiedLayerNormalization", 2)])
def test_normalization_with_a_skip(device, op, weights):
    graph = Graph()
    operands = (Fed(normal(2, 5, 24)), Fed(normal(5, 24)), *several(weights, 24))
    y, _, _, total = graph.add(f"{MICROSOFT}.{op}", *operands, epsilon=0.1, outputs=4)
    graph.check(device, [y, total])


@pytest.mark.parametrize("positions", [None, Fed(i32([[4, 0, 1, 1, 8]]))], ids=["in turn", "given"])
def test_embed_layer_normalization(device, positions):
    ids = (Fed(integers(i32, 2, 5, low=0, high=29)), Fed(integers(i32, 2, 5, low=0, high=1)))
    tables = (normal(30, 24), normal(9, 24), normal(2, 24), *several(2, 24))
    mask = Fed(i32([[1, 1, 1, 0, 0], [1] * 5]))
    check_node(device, f"{MICROSOFT}.EmbedLayerNormalization", *ids, *tables, mask, positions, outputs=3)


@pytest.mark.parametrize(
    ("shape", "positions", "attributes"),
    [
        ((2, 3, 32), [4], {}),
        ((2, 3, 32), [[0, 5, 2], [1, 1, 8]], {"interleaved": 1}),
        ((2, 2, 3, 8), [[0, 5, 2], [1, 1, 8]], {}),
        ((2, 3, 32), [2], {"num_heads": 2, "rotary_embedding_dim": 8}),
    ],
)
def test_rotary_embedding(device, shape, positions, attributes):
    operands = (Fed(normal(*shape)), Fed(np.int64(positions)), *angles(9, 4))
    check_node(device, f"{MICROSOFT}.RotaryEmbedding", *operands, **attributes)


MASKS = {
    "none": None,
    "lengths": Fed(i32([3, 5])),
    "ends and starts": Fed(i32([5, 4, 1, 0])),
    "keys": Fed(i32([[1, 0, 1, 1, 0], [1] * 5])),
    "pairs": Fed(i32(normal(2, 5, 5) > -1)),
}


@pytest.mark.parametrize("mask", MASKS)
def test_attention_with_projections(device, mask):
    operands = (Fed(normal(2, 5, 12)), normal(12, 40) / 3, normal(40), MASKS[mask], None, Fed(normal(1, 2, 5, 5)))
    check_node(device, f"{MICROSOFT}.Attention", *operands, num_heads=2, qkv_hidden_sizes=[16, 16, 8])


def test_attention_with_projections_and_a_past(device):
    operands = (Fed(normal(2, 3, 12)), normal(12, 48) / 3, normal(48), None, Fed(normal(2, 2, 2, 4, 8)))
    check_node(device, f"{MICROSOFT}.Attention", *operands, num_heads=2, unidirectional=1, scale=0.2, outputs=2)


@pytest.mark.parametrize("mask", ["none", "lengths", "keys", "pairs"])
def test_multi_head_attention(device, mask):
    operands = (*map(Fed, several(3, 2, 5, 16)), normal(48), MASKS[mask], Fed(normal(2, 1, 5, 5)))
    check_node(device, f"{MICROSOFT}.MultiHeadAttention", *operands, num_heads=2)


def test_multi_head_attention_with_caches(device):
    op, past = f"{MICROSOFT}.MultiHeadAttention", list(map(Fed, several(2, 2, 2, 4, 8)))
    new = list(map(Fed, several(3, 2, 3, 16)))
    check_node(device, op, *new, None, None, None, *past, num_heads=2, unidirectional=1, outputs=3)
    check_node(device, op, new[0], *past, normal(48), num_heads=2)


def test_stacked_operands_attend_as_separate_ones_do(device):
    parts = several(3, 2, 5, 2, 8)
    flat = [Fed(part.reshape(2, 5, 16)) for part in parts]
    graph = Graph()
    forms = [flat, [flat[0], Fed(np.stack(parts[1:], 3))], [Fed(np.stack(parts, 3))]]
    results = [graph.add(f"{MICROSOFT}.MultiHeadAttention", *form, num_heads=2) for form in forms]
    separate, *stacked = kiln.load(graph.model(results), device).run(graph.feeds)
    for result in stacked:
        assert_agrees(result, separate)


def group_query_operands(new, room, lengths):
    keys_and_values = (*several(2, len(lengths), new, 32), *several(2, len(lengths), 2, room, 16))
    return [*map(Fed, (normal(len(lengths), new, 64), *keys_and_values, i32(lengths) - 1, i32(max(lengths))))]


@pytest.mark.parametrize(
    ("new", "room", "lengths", "more", "attributes"),
    [
        pytest.param(5, 0, [5, 5], angles(16, 8), {"do_rotary": 1}, id="prompt"),
        pytest.param(3, 4, [7], angles(16, 8), {"do_rotary": 1, "rotary_interleaved": 1}, id="second prompt"),
        pytest.param(1, 6, [7, 4], angles(16, 8), {"do_rotary": 1}, id="ragged batch"),
        pytest.param(1, 12, [7, 4], (), {"softcap": 2.0, "scale": 0.4}, id="room to spare"),
        pytest.param(6, 0, [6], (), {"local_window_size": 2}, id="window"),
        pytest.param(2, 3, [5], (), {"smooth_softmax": 1}, id="smooth"),
        pytest.param(2, 3, [5], (None, None, None, Fed(normal(1, 4, 2, 5)), normal(4)), {}, id="bias and sinks"),
        pytest.param(1, 3, [4], (*angles(16, 8), Fed(np.int64([[9]]))), {"do_rotary": 1}, id="positions"),
    ],
)
def test_group_query_attention(device, new, room, lengths, more, attributes):
    operands = (*group_query_operands(new, room, lengths), *more)
    check_node(device, GQA, *operands, num_heads=4, kv_num_heads=2, outputs=3, **attributes)


def test_group_query_attention_of_packed_operands(device):
    operands = (Fed(normal(1, 2, 128)), None, None, *group_query_operands(2, 3, [5])[3:])
    check_node(device, GQA, *operands, num_heads=4, kv_num_heads=2, outputs=3)


def test_a_length_beyond_the_cache_is_out_of_range(device):
    operands = group_query_operands(1, 3, [4])
    operands[5] = Fed(i32([4]))
    graph = Graph()
    model = kiln.load(graph.model(graph.add(GQA, *operands, num_heads=4, kv_num_heads=2)), device)
    with pytest.raises(kiln.Error) as failure:
        model.run(graph.feeds)
    assert failure.value.status == kiln.Status.OUT_OF_RANGE


@pytest.mark.parametrize("op", [GQA, f"{MICROSOFT}.MultiHeadAttention", "Attention"])
def test_a_growing_cache_compiles_nothing_more(device, op):
    graph = Graph(opset=23)
    x, keys, values, mask = (graph.operand(Fed(np.zeros(0, dtype))) for dtype in "fffq")
    if op == GQA:  # the lengths are derived as ONNX Runtime's model builder does it
        last = graph.add("Sub", graph.add("ReduceSum", mask, np.int64([1])), np.int64([1]))
        total = graph.add("Gather", graph.add("Shape", mask), np.int64(1))
        lengths = [graph.add("Cast", length, to=6) for length in (last, total)]
        operands = (keys, values, *lengths, *angles(64, 8))
        attributes = {"num_heads": 2, "kv_num_heads": 2, "do_rotary": 1}
    elif op == "Attention":
        operands, attributes = (None, keys, values), {"q_num_heads": 2, "kv_num_heads": 2, "is_causal": 1}
    else:
        operands, attributes = (None, None, None, keys, values), {"num_heads": 2, "unidirectional": 1}
    serialized = graph.model(graph.add(op, x, x, x, *operands, outputs=3, **attributes))

    model, expect = kiln.load(serialized, device), reference(serialized)
    cache, plans = [np.zeros((1, 2, 0, 16), np.float32)] * 2, []
    for new in [3] + [1] * 20:
        feeds = {x: normal(len(plans) + 1, new, 32)[-1:], keys: cache[0], values: cache[1]}
        feeds[mask] = np.ones((1, cache[0].shape[2] + new), np.int64)
        y, *cache = model.run(feeds)
        assert_agrees(y, expect(feeds)[0])
        plans.append(model.stats["plans_built"])
    assert plans[-1] == plans[2]
