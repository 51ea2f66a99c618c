"""Slightly changes the real numbers in any argument."""

from typing import Any

import numpy as np
from msgspec import Struct

from grader.coercion.arrays import NDArray
from grader.serialization import tensors
from grader.serialization.codec import is_sparse


class Perturbation(Struct, frozen=True):
    """Scales each real number by its own factor."""

    step: float  # the largest difference of a factor from 1
    direction: int = 0  # selects the factors
    changes_whole_arrays: bool = False  # which may be labels, as those of -1, 0 and 1 always are
    breaks_ties: bool = False  # otherwise equal numbers stay equal, and a matrix symmetric

    def apply(self, value: Any) -> Any:
        """Return a copy of `value` with its real numbers perturbed."""
        if isinstance(value, float | complex):
            return value * self._draw_factors(np.array([value])).item()
        if isinstance(value, np.ndarray):
            return value * self._draw_factors(value) if self._should_perturb(value) else value
        if isinstance(value, list) and all(type(entry) in (int, float) for entry in value):
            array = np.array(value)
            return self.apply(array).tolist() if self._should_perturb(array) else value
        if type(value) in (list, tuple):
            return type(value)(map(self.apply, value))
        if isinstance(value, dict):
            return {key: self.apply(entry) for key, entry in value.items()}
        if tensors.is_tensor(value):
            array, dtype_name, requires_grad = tensors.reduce_tensor(value)
            if not self._should_perturb(array):
                return value
            # torch refuses mixed precision, and promotes integers to float32.
            dtype_name = dtype_name if array.dtype.kind in "fc" else "float32"
            return tensors.build_tensor(self.apply(array), dtype_name, requires_grad)
        if is_sparse(value):
            rows = value.tocsr(copy=True)
            rows.data = self.apply(rows.data)
            return type(value)(rows)
        if hasattr(value, "select_dtypes"):  # a DataFrame
            return value.apply(self.apply)
        if (
            hasattr(value, "iloc")
            and value.dtype == float
            and self._should_perturb(value.to_numpy())
        ):
            return value * self._draw_factors(value.to_numpy())
        return value

    def _should_perturb(self, array: NDArray) -> bool:
        if array.dtype.kind not in "iufc":
            return False
        finite = array[np.isfinite(array)]
        is_whole = (finite == finite.round()).all()
        return not is_whole or (self.changes_whole_arrays and abs(finite).max(initial=0) > 1)

    def _draw_factors(self, array: NDArray) -> NDArray:
        """Return factors that are a hash of each entry's magnitude, and perhaps of its index."""
        bits = np.abs(array.ravel()).astype(float).view(np.uint64) + np.uint64(self.direction)
        if self.breaks_ties:
            bits += np.arange(array.size, dtype=np.uint64) << np.uint64(8)
        for _ in range(3):
            bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        draws = bits.view(np.int64).reshape(array.shape) / 2.0**63
        factors: NDArray = 1 + self.step * (draws + np.sign(draws)) / 2
        return factors
