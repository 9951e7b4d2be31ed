"""Writes the models in this folder with PyTorch's two exporters. It needs torch and onnxscript."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

FOLDER = Path(__file__).parent


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(8)
        self.mix = nn.Linear(8, 24)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.mix(self.norm(x)).chunk(3, dim=-1)
        result: Tensor = x + torch.softmax(q @ k.transpose(-1, -2), dim=-1) @ v
        return result


class Halves(nn.Module):
    """Splits an axis whose size is dynamic."""

    def forward(self, x: Tensor) -> Tensor:
        first, rest = torch.split(x, [1, x.shape[1] - 1], dim=1)
        return torch.stack([row * 2 for row in rest.unbind(0)], dim=1) + first.mean()


class Steps(nn.Module):
    """Builds lists in a loop."""

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        state = torch.zeros_like(x[:, 0])
        states, prefixes = [], []
        for i, step in enumerate(x.unbind(1)):
            state = torch.tanh(state + step)
            states.append(state)
            prefixes.append(x[:, : i + 1])
        return torch.stack(states, dim=1), torch.cat(prefixes, dim=1)


def export(name: str, module: nn.Module, **options: object) -> None:
    path = FOLDER / f"{name}.onnx"
    torch.onnx.export(module.eval(), (torch.randn(2, 5, 8),), path, input_names=["x"], **options)
    # The notes on nodes hold paths of the exporting machine.
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    torch.manual_seed(0)
    blocks = nn.Sequential(Block(), Block())
    script = {"dynamo": False, "opset_version": 17, "dynamic_axes": {"x": {1: "length"}}}
    dynamo = {"dynamo": True, "dynamic_shapes": ({1: torch.export.Dim("length", min=3)},)}
    export("script_functions", blocks, export_modules_as_functions={Block}, keep_initializers_as_inputs=True, **script)
    export("script_lists", torch.jit.script(Steps()), **script)
    export("dynamo_external", blocks, external_data=True, **dynamo)
    export("dynamo_sequences", Halves(), external_data=False, optimize=False, **dynamo)
