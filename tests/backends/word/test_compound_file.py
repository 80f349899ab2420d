"""The compound file reader agrees with other libraries, and is bounded on corrupt input."""

import io
import random
import struct

import olefile
import pytest
from msoffcrypto.method.container.ecma376_encrypted import ECMA376Encrypted

from gridlift.backends.corruption import translate_corruption_errors
from gridlift.backends.word.compound_file import CompoundFile
from gridlift.errors import SourceError


def make_compound_file(package, info):
    ECMA376Encrypted(package, info).write_to(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("size", [4097, 8 << 20], ids=["short", "more allocation sectors than the header lists"])
def test_compound_file_streams_are_read(size):
    package, info = random.Random(1).randbytes(size), b"small stream" * 20
    file = CompoundFile(make_compound_file(package, info))
    assert (file.read_stream("EncryptedPackage"), file.read_stream("encryptioninfo")) == (package, info)
    assert not file.is_truncated and not file.has_stream("DataSpaceMap")  # That stream is in a storage.


def test_cyclic_directory_of_compound_file_is_read_once():
    data = bytearray(make_compound_file(b"x" * 5000, b"info"))
    root_offset, entry_offset = (data.index(name.encode("utf-16-le")) for name in ("Root Entry", "EncryptionInfo"))
    struct.pack_into("<I", data, entry_offset + 68, (entry_offset - root_offset) // 128)
    assert CompoundFile(bytes(data)).read_stream("EncryptionInfo") == b"info"


def test_compound_file_matches_olefile(converted_report):
    data = converted_report("doc")
    reference, file = olefile.OleFileIO(io.BytesIO(data)), CompoundFile(data)
    names = [path[0] for path in reference.listdir() if len(path) == 1]
    assert names and [file.read_stream(name) for name in names] == [reference.openstream(name).read() for name in names]


def test_corrupt_allocation_data_gives_bounded_streams_or_corruption_error():
    original, rng, error_count = make_compound_file(b"x" * 5000, b"info" * 99), random.Random(1), 0
    for _ in range(500):
        data = bytearray(original)
        for _ in range(6):  # The header, the tables and the directory precede the streams.
            value = rng.choice([0, 1, 2, rng.randrange(30), 2**31, 2**32 - 2, 2**32 - 1])
            struct.pack_into("<I", data, 4 * rng.randrange(7, 1000), value)
        try:
            with translate_corruption_errors("file", "Office"):
                file = CompoundFile(bytes(data))
                assert len(file.read_stream("EncryptedPackage") + file.read_stream("EncryptionInfo")) <= 32 * len(data)
        except SourceError:
            error_count += 1
    assert 0 < error_count < 500
