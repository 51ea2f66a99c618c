"""The resource limits of one submission."""

from typing import Annotated

from msgspec import Meta, Struct

MIB = 2**20
Seconds = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(gt=0)]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """The configured limits. Times are CPU seconds, so that machine load changes no score."""

    item_seconds: Seconds = 10
    statement_seconds: Seconds = 20
    loading_seconds: Seconds = 300
    memory_mib: Count = 2048
    written_mib: Count = 256
    output_kib: Count = 64
    unpacked_mib: Count = 200
    files: Count = 5000
