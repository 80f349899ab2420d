"""Password-protected Microsoft Office files. All are compound files."""

from io import BytesIO

from gridlift.backends.word.compound_file import CompoundFile
from gridlift.datamodel.pattern_cache import compile_cached
from gridlift.errors import LimitError, PasswordError, SourceError

_ENCRYPTED_FLAG = 0x01
# Word hashes a password 100,000 times; this is the maximum that [MS-OFFCRYPTO] allows.
_MAX_HASH_ROUNDS = 10_000_000
_HASH_ROUNDS = compile_cached(rb"""spinCount\s*=\s*["']([^"']*)""")


def is_encrypted(file: CompoundFile) -> bool:
    if file.has_stream("EncryptedPackage"):
        return True
    return file.has_stream("WordDocument") and bool(file.read_stream("WordDocument", 12)[11] & _ENCRYPTED_FLAG)


def decrypt_file(data: bytes, compound_file: CompoundFile, password: str | None) -> bytes:
    if not password:
        raise PasswordError("the file is encrypted; pass its password with --password")
    encryption_info = compound_file.read_stream("EncryptionInfo") if compound_file.has_stream("EncryptionInfo") else b""
    if any(int(rounds) > _MAX_HASH_ROUNDS for rounds in _HASH_ROUNDS.findall(encryption_info)):
        raise LimitError("the encryption's spinCount exceeds the format's maximum; get a new copy of the file")

    import msoffcrypto
    from msoffcrypto import exceptions

    plaintext = BytesIO()
    try:
        file = msoffcrypto.OfficeFile(BytesIO(data))
        file.load_key(password=password, **({"verify_password": True} if encryption_info else {}))
        file.decrypt(plaintext)
    except exceptions.InvalidKeyError as error:
        raise PasswordError("the password is wrong; pass the correct one with --password") from error
    # msoffcrypto also validates its input with assertions.
    except (exceptions.DecryptionError, exceptions.FileFormatError, exceptions.ParseError, AssertionError) as error:
        raise SourceError("the encryption method is unsupported; remove the password and save again") from error
    return plaintext.getvalue()
