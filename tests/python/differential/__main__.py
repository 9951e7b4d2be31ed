"""Runs the seeds from FIRST up to END. A run that stops can go on from the last seed that it printed."""

import argparse
import collections
import os
import sys

from differential.campaign import describe, find_fault, make_graph

parser = argparse.ArgumentParser(prog="./dev differential", description=__doc__)
parser.add_argument("first", type=int)
parser.add_argument("end", type=int)
parser.add_argument("--device", action="append", help="may be repeated (default: cpu)")
parser.add_argument("--explain", action="store_true", help="print a failing graph, and each value that fails alone")
arguments = parser.parse_args()
os.environ["KILN_CACHE_DIR"] = ""

seeds, ops, faults = range(arguments.first, arguments.end), collections.Counter(), 0
for seed in seeds:
    print(seed, end="\r", file=sys.stderr, flush=True)
    g = make_graph(seed)
    outputs = g.choose_outputs()
    ops.update(node.op_type for node in g.nodes)
    for device in arguments.device or ["cpu"]:
        if fault := find_fault(g, outputs, device):
            faults += 1
            print(f"seed {seed} on {device}: {fault}", flush=True)
        if fault and arguments.explain:
            print(describe(g), *filter(None, (find_fault(g, [x], device) for x in g.results)), sep="\n")
print(f"{len(seeds)} graphs with {ops.total()} nodes of {len(ops)} ops: {faults} faults")
sys.exit(faults > 0)
