"""Example submissions, and builders of the file formats that students upload."""

import io
import json
import textwrap
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "submissions"
CORE = [
    "is_valid_gram",
    "jaakkola_solution",
    "point_plane_distance",
    "svm_bias",
    "max_margin_hyperplane",
]

DISTANCE = """
def point_plane_distance(point, normal, offset):
    return abs(point @ normal + offset) / (normal @ normal) ** 0.5
"""
SIGNED_DISTANCE = DISTANCE.replace("abs", "")
BIAS = """
def svm_bias(X, t, a):
    m = a.argmax()
    return t[m] - (a * t) @ X @ X[m]
"""


def build_markdown_cell(text):
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def build_code_cell(text, **more):
    source = textwrap.dedent(text).strip("\n")
    empty = {"metadata": {}, "outputs": [], "execution_count": None}
    return {"cell_type": "code", "source": source, **empty, **more}


def build_notebook(*cells, **metadata):
    cells = [build_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    content = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, indent=1)


def build_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def build_pdf(*colours):
    from PIL import Image

    first, *rest = (Image.new("RGB", (200, 280), colour) for colour in colours)
    data = io.BytesIO()
    first.save(data, "PDF", save_all=True, append_images=rest)
    return data.getvalue()
