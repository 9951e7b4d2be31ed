"""Checks that an installed package runs a model with nothing but the libraries that it carries."""

import sys
from pathlib import Path

import numpy as np

import kiln

model = kiln.load(Path(__file__).parents[2] / "examples/digits/digits.onnx")
(probabilities,) = model.run({"pixels": np.zeros((1, 1, 8, 8), np.float32)})
np.testing.assert_allclose(probabilities.sum(), 1, rtol=1e-5)

package = Path(kiln.__file__).parent
assert package.is_relative_to(sys.prefix), package
mapped = {Path(line.split(maxsplit=5)[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
libraries = {path for path in mapped if path.name.startswith(("libkiln", "libmimalloc"))}
assert libraries == {package / "libkiln.so", package / "libmimalloc.so.2"}, libraries
print(f"the package in {package} runs a model")
