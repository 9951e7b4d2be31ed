"""The first seeds of `./dev differential`."""

import pytest

from differential.campaign import describe, find_fault, make_graph

SEEDS = {"cpu": range(200), "vulkan": range(200, 230), "vulkan:minimum": range(230, 250), "cuda": range(250, 450)}
PARTS = 5


@pytest.mark.parametrize("part", range(PARTS))
def test_random_graphs_agree_with_the_oracles(part, device):
    for seed in SEEDS[device][part::PARTS]:
        g = make_graph(seed)
        fault = find_fault(g, g.choose_outputs(), device)
        assert fault is None, f"seed {seed}\n{describe(g)}"
