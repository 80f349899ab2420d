"""The checksum by which a reader detects a damaged or partly written cache file."""

import zlib

_CHECKSUM_BYTES = 4


def prepend_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES) + payload


def verify_checksum(data: bytes) -> bytes | None:
    """Return the payload of `data`, a result of `prepend_checksum`, or None if it is damaged or empty."""
    payload = data[_CHECKSUM_BYTES:]
    return payload if payload and int.from_bytes(data[:_CHECKSUM_BYTES]) == zlib.crc32(payload) else None
