"""Checks that a Dask scheduler's address is safe to send the solutions to."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from grader.model.errors import GraderError

_ENCRYPTED_SCHEMES = "tls", "wss"


def require_private_scheduler(address: str) -> None:
    """Raise GraderError unless `address` uses TLS or loopback. No name is ever looked up."""
    scheme, _, location = address.rpartition("://")
    if scheme not in _ENCRYPTED_SCHEMES and not _is_loopback(location):
        raise GraderError(
            f"The scheduler at {address} has no TLS and is not on a loopback address, so others on "
            "the network could read the solutions and the seed. Use a tls:// address, or pass "
            "--allow-insecure-scheduler if you trust that network."
        )


def _is_loopback(location: str) -> bool:
    try:
        parts = urlsplit(f"//{location}")
        if parts.netloc != location or "@" in location:
            return False
        return parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False
