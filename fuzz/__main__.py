"""python -m fuzz TARGET [libFuzzer's options]: fuzz a gridlift parser. Requires `pip install atheris`."""

import logging
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

_DEFAULT_OPTIONS = ["-max_total_time=120", "-timeout=20", "-rss_limit_mb=2048"]


def main():
    with atheris.instrument_imports(include=["gridlift"]):
        from fuzz.targets import TARGETS
        from gridlift.backends import presentation, spreadsheet, word

        for package in (presentation, spreadsheet, word):  # Lazy imports would not be instrumented.
            for module in pkgutil.iter_modules(package.__path__):
                import_module(f"{package.__name__}.{module.name}")
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"usage: python -m fuzz {{{','.join(TARGETS)}}} [libFuzzer's options]")
    target = TARGETS[sys.argv[1]]
    logging.disable()
    with TemporaryDirectory() as directory:
        corpus, dictionary = Path(directory, "corpus"), Path(directory, "words")
        corpus.mkdir()
        for index, seed in enumerate(target.make_seeds()):
            (corpus / str(index)).write_bytes(seed)
        escaped_words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words)
        dictionary.write_text("".join(f'"{word}"\n' for word in escaped_words))
        dictionary_options = [f"-dict={dictionary}"] if target.words else []
        atheris.Setup([sys.argv[0], str(corpus), *_DEFAULT_OPTIONS, *dictionary_options, *sys.argv[2:]], target.check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
