"""The one hash. Entries' stored keys depend on it, so it must never change."""

from xxhash import xxh3_64_intdigest


def hash_bytes(data: bytes) -> int:
    """A 64-bit hash, signed so that it fits a BIGINT."""
    return xxh3_64_intdigest(data) - 2**63


def digest(*parts: object) -> int:
    return hash_bytes("\0".join(map(str, parts)).encode("utf-8", "surrogatepass"))


def fraction(*parts: object) -> float:
    """A number in [0, 1) that looks random, but is always the same for the same parts."""
    return digest(*parts) % 2**32 / 2**32
