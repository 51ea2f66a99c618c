"""Generators of unusual and corrupt input."""

from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays


def generate_spliced_text(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=14).map("".join)


@st.composite
def generate_damaged_bytes(draw, original):
    data = bytearray(original)
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.integers(0, 12))] = draw(st.binary(max_size=4))
    return bytes(data)


NUMBERS = st.integers(-3, 9) | st.floats() | st.floats(-5, 5)
ARRAYS = arrays.arrays(float, arrays.array_shapes(min_dims=0, min_side=0), elements=NUMBERS)
LEAVES = st.none() | st.booleans() | NUMBERS | st.text(max_size=5)
KEYS = st.sampled_from(["cells", "source", "cell_type", "outputs", "data", "worksheets", "marks"])


def generate_nested(leaves):
    def extend(inner):
        return st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=3)

    return st.recursive(leaves, extend, max_leaves=10)
