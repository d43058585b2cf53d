"""The one hash that slices, heads and digests use."""

from xxhash import xxh3_64_intdigest


def hash_bytes(data: bytes) -> int:
    """A 64-bit hash, signed so that it fits a BIGINT."""
    return xxh3_64_intdigest(data) - 2**63


def hash_text(*parts: str) -> int:
    return hash_bytes("\0".join(parts).encode("utf-8", "surrogatepass"))
