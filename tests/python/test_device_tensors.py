"""Tensors that stay on the device between runs."""

import enum
import gc

import numpy as np
import pytest

import kiln
from tiny_models import DTYPES, difference, identity, lookup

A = np.arange(12, dtype=np.float32).reshape(4, 3)
B = np.full((4, 3), 0.5, np.float32)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (5, 7)])
def test_array_comes_back_from_the_device(device, dtype, shape):
    array = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    tensor = kiln.load(identity(), device).to_device(array)
    assert (tensor.dtype, tensor.shape) == (array.dtype, shape)
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)


def test_large_array_comes_back_from_the_device(device):
    array = np.arange(3 << 20, dtype=np.int32)
    np.testing.assert_array_equal(kiln.load(identity(), device).to_device(array).numpy(), array)


def test_to_device_copies_an_array(device):
    array = A.copy()
    tensor = kiln.load(difference(), device).to_device(array)
    array[:] = 0
    np.testing.assert_array_equal(tensor.numpy(), A)


def test_outputs_stay_on_the_device_if_an_input_is_there(device):
    model = kiln.load(difference(), device)
    (y,) = model.run({"a": model.to_device(A), "b": B})
    assert repr(y) == "<kiln.DeviceTensor float32[4, 3]>"
    np.testing.assert_array_equal(y.numpy(), A - B)
    assert isinstance(model.run({"a": A, "b": B})[0], np.ndarray)


def test_outputs_can_be_fed_back_and_outlive_the_model(device):
    model = kiln.load(difference(), device)
    steps = model.run_on_device({"a": A, "b": B})
    for _ in range(9):
        steps += model.run({"a": steps[-1], "b": B})
    del model
    gc.collect()
    for count, step in enumerate(steps, 1):
        np.testing.assert_array_equal(step.numpy(), A - count * B)


def test_index_out_of_range_on_the_device_fails_only_that_run(device):
    model = kiln.load(lookup(), device)
    with pytest.raises(kiln.Error) as failure:
        model.run({"index": model.to_device(np.int64([0, 3]))})
    assert failure.value.status == kiln.Status.OUT_OF_RANGE
    np.testing.assert_array_equal(model.run({"index": model.to_device(np.int64([2, 0]))})[0].numpy(), [30, 10])


def test_numpy_shares_a_cpu_tensor_through_dlpack():
    (y,) = kiln.load(difference()).run_on_device({"a": A, "b": B})
    first, second = np.from_dlpack(y), np.from_dlpack(y)
    del y
    gc.collect()
    assert np.shares_memory(first, second)
    np.testing.assert_array_equal(first, A - B, strict=True)


def test_dlpack_refuses_to_copy():
    tensor = kiln.load(identity()).to_device(A)
    with pytest.raises(BufferError, match="numpy"):
        tensor.__dlpack__(copy=True)
    with pytest.raises(BufferError, match="numpy"):
        tensor.__dlpack__(dl_device=(2, 0))


def test_cpu_model_refuses_a_cuda_tensor():
    class OnCuda:
        def __dlpack_device__(self):
            return enum.IntEnum("DeviceType", "CPU CUDA").CUDA, 1

    with pytest.raises(kiln.Error, match='input "a": it is on cuda:1, and the model on the CPU'):
        kiln.load(difference()).run({"a": OnCuda(), "b": B})


def test_cpu_model_refuses_a_stream():
    model = kiln.load(difference())
    with pytest.raises(kiln.Error, match="only a CUDA device takes a stream"):
        model.run_on_device({"a": A, "b": B}, stream=1)
    np.testing.assert_array_equal(model.run({"a": A, "b": B})[0], A - B)
