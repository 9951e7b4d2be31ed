"""Makes the graph of a seed, and says how kiln differs on it."""

import numpy as np
from onnx import helper

import kiln
from differential import elementwise, layers, movement
from differential.graph import CALLS, Graph
from differential.oracle import Rejected, distance

RECIPES = elementwise.RECIPES + movement.RECIPES + layers.RECIPES


def make_graph(seed):
    g = Graph(seed)
    g.leaf(g.dims(g.pick(0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5)), g.dtype())
    wanted = g.pick(2, 4, 6, 9, 14)
    while len(g.nodes) < wanted:
        lists = g.nodes, g.inputs, g.constants, g.results
        lengths = [*map(len, lists)]
        try:
            with np.errstate(all="ignore"):
                g.pick(*RECIPES)(g, g.earlier())
        except Rejected:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
    return g


def find_fault(g, outputs, device):
    """A description of the first difference, if there is one. The last call repeats the first, on a later plan."""
    try:
        model = kiln.load(g.model(outputs).SerializeToString(), device)
        for call in [*range(CALLS), 0]:
            for x, actual in zip(outputs, model.run(g.feeds(call)), strict=True):
                expected = x.calls[call][0]
                if (error := distance(actual, expected)) > x.tolerance(call):
                    types = f"{actual.dtype}{list(actual.shape)} for {expected.dtype}{list(expected.shape)}"
                    return f"call {call}: {x.name} is off by {error:.3g}, not {x.tolerance(call):.3g}: {types}"
    except kiln.Error as error:
        return str(error)
    return None


def describe(g):
    """The nodes, each with the sizes of its result in every call."""
    types = {x.name: f"{x.dtype}{x.dims}" for x in g.inputs + g.constants + g.results}
    lines = [f"{x.name}: {types[x.name]}" for x in g.inputs]
    lines += [f"{x.name}: {types[x.name]} = {x.calls[0][0].ravel()[:8]}" for x in g.constants]
    return "\n".join(lines + [f"{helper.printable_node(node)}: {types[node.output[0]]}" for node in g.nodes])
