"""Converts PyTorch tensors to arrays and back. Only rebuilding a tensor imports torch."""

import sys
from importlib import import_module
from typing import Any


def is_tensor(value: object) -> bool:
    # A student's own module may be named torch.
    tensor_class = getattr(sys.modules.get("torch"), "Tensor", None)
    return isinstance(tensor_class, type) and isinstance(value, tensor_class)


def has_single_precision(value: Any) -> bool:
    """Return whether `value` is, or is a container of, a tensor of floats with under 64 bits."""
    if type(value) in (list, tuple, dict):
        return any(map(has_single_precision, value.values() if type(value) is dict else value))
    return is_tensor(value) and value.is_floating_point() and value.element_size() < 8


def convert_to_array(tensor: Any) -> Any:
    """Return the entries of `tensor` as a numpy array, which may share its memory."""
    dense = tensor.detach().to_dense()
    if dense.is_floating_point() and dense.element_size() < 4:
        dense = dense.float()  # numpy lacks bfloat16 and float8, and float32 holds them exactly
    return dense.numpy(force=True)


def replace_tensors(value: Any) -> Any:
    """Return `value` with each tensor as an array, also within lists, tuples and dicts."""
    if "torch" not in sys.modules:
        return value
    if type(value) in (list, tuple):
        return type(value)(map(replace_tensors, value))
    if type(value) is dict:
        return {key: replace_tensors(entry) for key, entry in value.items()}
    return convert_to_array(value) if is_tensor(value) else value


def get_dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def reduce_tensor(tensor: Any) -> list[Any]:
    """Return the arguments with which `build_tensor` rebuilds `tensor`."""
    if tensor.layout != sys.modules["torch"].strided:
        raise TypeError("a sparse tensor cannot be sent: make it sparse in a `use`")
    return [convert_to_array(tensor), get_dtype_name(tensor.dtype), tensor.requires_grad]


def build_tensor(array: Any, dtype_name: str, requires_grad: bool) -> Any:
    """Return a new leaf tensor on the CPU, with the entries and shape of `array`."""
    torch = import_module("torch")
    dtype = getattr(torch, dtype_name)
    return torch.tensor(array, dtype=dtype, device="cpu", requires_grad=requires_grad)


def seed_generator(seed: int) -> None:
    """Seed torch's global generator, if torch has been imported."""
    if generator := getattr(sys.modules.get("torch"), "default_generator", None):
        generator.manual_seed(seed)
