#!/usr/bin/env python3
"""Train digits.onnx: a small convolutional net that reads a digit from 8 x 8 pixels between 0 and 1.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak, from the
UCI Machine Learning Repository. Needs torch, onnx and scikit-learn.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import Tensor, nn

HELD_OUT = 297
STEPS = 1500
BATCH = 64


def network() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(32 * 4 * 4, 32), nn.ReLU(),
        nn.Linear(32, 10),
    )  # fmt: skip


def jitter(images: Tensor) -> Tensor:
    """Moves, turns and stretches each image a little, so that the net also reads digits drawn in a text editor."""
    transforms = torch.eye(2, 3) + 0.08 * torch.randn(len(images), 2, 3)
    grid = F.affine_grid(transforms, list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, align_corners=False)


def train(net: nn.Module, images: Tensor, labels: Tensor) -> None:
    optimizer = torch.optim.AdamW(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1e-2, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randint(len(images), (BATCH,))
        optimizer.zero_grad()
        F.cross_entropy(net(jitter(images[batch])), labels[batch]).backward()
        optimizer.step()
        schedule.step()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)

    net = network()
    train(net, images[:-HELD_OUT], labels[:-HELD_OUT])
    right = (net(images[-HELD_OUT:]).argmax(1) == labels[-HELD_OUT:]).sum()
    print(f"{right} of {HELD_OUT} held-out digits are read correctly")

    torch.onnx.export(
        net.append(nn.Softmax(1)).eval(),
        (images[:1],),
        Path(__file__).with_name("digits.onnx"),
        input_names=["pixels"],
        output_names=["probabilities"],
        dynamic_axes={"pixels": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=18,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
