"""The review server's address. Its token changes on each run, yet an open tab can reconnect.

A tab holds a secret that it never sends, and derives the new token from that, the port and the
run's public id. So an old URL is useless, as is anything that an old tab sends to another process
that has the port in between.
"""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

from msgspec import MsgspecError, Struct, field, json

from grader.gradebook.storage.connection import resolve_store_path
from grader.model.digests import compute_short_digest


class ServerAddress(Struct, frozen=True):
    """The port, long-lived secret and run id from which the server's URL is derived."""

    port: int = 0
    secret: str = field(default_factory=lambda: secrets.token_hex(32))
    run_id: str = field(default_factory=lambda: secrets.token_hex(16))

    @property
    def token(self) -> str:
        public = f"{self.port}:{self.run_id}"
        return hmac.new(self.secret.encode(), public.encode(), "sha256").hexdigest()[:48]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self.token}/"


def _get_address_path(results_directory: Path, reviewer_name: str) -> Path:
    """Return the file that holds the last address. It differs by reviewer and by store path."""
    store = resolve_store_path(results_directory).resolve()
    return store.with_name(f".review-{compute_short_digest(store, reviewer_name)}")


def load_last_address(results_directory: Path, reviewer_name: str) -> ServerAddress:
    """Return an address with the last run's port and secret, or a new one if none was saved."""
    with suppress(OSError, MsgspecError):
        return ServerAddress(
            *json.decode(
                _get_address_path(results_directory, reviewer_name).read_bytes(),
                type=tuple[int, str],
            )
        )
    return ServerAddress()


def save_address(results_directory: Path, reviewer_name: str, address: ServerAddress) -> None:
    path = _get_address_path(results_directory, reviewer_name)
    with suppress(OSError):  # open tabs then cannot reconnect after a restart
        path.unlink(missing_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(json.encode((address.port, address.secret)))
