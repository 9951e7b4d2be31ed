"""Scores a batch of digits on Ray Data's workers, to each of which the model goes as a pickle.

Needs `pip install "ray[data]"`. It starts a Ray of its own, which keeps to this machine. On a cluster, call `score`
after your own `ray.init`.
"""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kiln

DIGITS = Path(__file__).parents[1] / "digits"
COPIES = 1000

Batch = dict[str, NDArray[Any]]


class Scorer:
    """Lives as long as its worker, so each worker compiles the model only for the first batches."""

    def __init__(self, model: kiln.Model) -> None:
        self.model = model

    def __call__(self, batch: Batch) -> Batch:
        (probabilities,) = self.model.run({"pixels": batch["data"]})
        return {"digit": probabilities.argmax(axis=1)}


def drawings() -> NDArray[np.float32]:
    """The ten digits of the file, which stand side by side between bars."""
    rows = [line.strip("|").split("|") for line in (DIGITS / "drawings.txt").read_text().splitlines()]
    ink = [[[" .+#".index(mark) / 3 for mark in cell] for cell in row] for row in rows]
    return np.array(ink, np.float32).transpose(1, 0, 2)[:, np.newaxis]


def score() -> None:
    import ray

    # Ray gives each worker one core.
    model = kiln.load(DIGITS / "digits.onnx", threads=1)
    images = ray.data.from_numpy([drawings().repeat(COPIES // 4, axis=0)] * 4)
    scored = images.map_batches(
        Scorer,
        fn_constructor_args=(model,),
        batch_size=500,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=2),
    )
    counts = np.bincount([row["digit"] for row in scored.iter_rows()])
    for digit, count in enumerate(counts):
        print(f"{count} images read as {digit}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks the clouds' metadata servers where it is, even with its usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # Ray reads these on import. The last one keeps it on the loopback address, on Linux too.
        os.environ.update(HOME=home, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
        import ray

        with ray.init(address="local", num_cpus=4, include_dashboard=False):
            score()


if __name__ == "__main__":
    main()
