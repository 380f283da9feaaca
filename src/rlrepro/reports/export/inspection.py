"""The last look at an archive's files. Code and data are never altered, so the export stops."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from rlrepro.errors import InputError
from rlrepro.experiments.secrets import secrets_in
from rlrepro.formatting import listing
from rlrepro.reports.export.anonymity import Identity
from rlrepro.reports.export.archive import Content

log = logging.getLogger(__name__)
BLOCK = 2**24  # bytes
MAX_SHOWN = 20
_UNPACKERS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open}
_NUMBERS = re.compile(r"(?m)^[-+\d.eE:TZ/]*+[,; \t][-+\d.eE:TZ/,; \t\r]*+$")  # such rows are many
_SECRETS = (
    "Read it from an environment variable that `secrets:` names, and run the experiment again. "
    "If it is no secret, add --allow FILE:LINE."
)
_NAMES = (
    "Take it out, and run the experiment again if the runs read that file. "
    "To keep it, add --allow FILE or --allow TEXT."
)


def _streams(content: Content) -> Iterator[IO[bytes]]:
    """The file, and what it packs if it is compressed, or a zip as .npz, .pt and .xlsx are."""
    if not isinstance(content, Path):
        yield io.BytesIO(content.encode() if isinstance(content, str) else content)
        return
    with content.open("rb") as file:
        yield file
        with suppress(zipfile.BadZipFile, RuntimeError), zipfile.ZipFile(file) as archive:
            yield from map(archive.open, archive.infolist())
    if unpack := _UNPACKERS.get(content.suffix):
        with unpack(content) as unpacked:
            yield unpacked


def _blocks(content: Content) -> Iterator[tuple[int, str]]:
    """Whole lines, with the number of the first."""
    try:
        for stream in _streams(content):
            line, is_utf16 = 1, stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            stream.seek(0)
            for block in iter(partial(stream.read, BLOCK), b""):
                text = (block + stream.readline(BLOCK)).decode(errors="replace")
                text = text.replace("\0", "") if is_utf16 else text  # or it would pass as binary
                yield line, _NUMBERS.sub("", text)
                line += text.count("\n")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot read {content!s} ({error}); restore or remove it") from error


def _without_operators(code: str) -> str:
    """`x@layer.net` is a product of matrices, and no address."""
    lines = io.StringIO(code).readlines()
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.exact_type == tokenize.AT:
                row, column = token.start
                lines[row - 1] = f"{lines[row - 1][:column]} {lines[row - 1][column + 1 :]}"
    return "".join(lines)


def _place(name: str, line: int, text: str, start: int) -> str:
    return f"{name}:{line + text.count(chr(10), 0, start)}"


def refuse_secrets(files: Mapping[str, Content], allowed: Collection[str]) -> None:
    places = [
        _place(name, line, text, start)
        for name, content in files.items()
        for line, text in _blocks(content)
        for start in secrets_in(text, is_python=name.endswith(".py"))
    ]
    _stop("hold a token or a password", [p for p in places if p not in allowed], _SECRETS)


def refuse_names(files: Mapping[str, Content], authors: Identity, allowed: Collection[str]) -> None:
    """Stop at a full name or an address, and warn of a single word."""
    found: list[str] = []
    words: dict[str, list[str]] = {}
    for name in (name for name in files if name not in allowed):
        for line, block in ((0, name), *_blocks(files[name])):
            is_binary = "\0" in block
            text = block.replace("\0", "")  # which makes wide strings, such as NumPy's, legible
            text = _without_operators(text) if name.endswith(".py") else text
            for start, trace in authors.names_in(text, is_binary):
                place = _place(name, line, text, start)
                if trace not in allowed and place not in allowed:
                    found.append(f"{place}: {trace}")
            for word in authors.words_in(text, is_binary).difference(allowed):
                words.setdefault(word, []).append(name)
    _stop("are not anonymous", found, _NAMES)
    for word, names in sorted(words.items()):
        log.warning(
            "%r may identify you. It stands in %s.", word, listing(sorted(set(names)), limit=3)
        )


def _stop(what: str, places: list[str], advice: str) -> None:
    if places := list(dict.fromkeys(places)):
        more = [f"and {len(places) - MAX_SHOWN} more"] * (len(places) > MAX_SHOWN)
        lines = "".join(f"  {place}\n" for place in (*places[:MAX_SHOWN], *more))
        raise InputError(f"nothing was exported, since these places {what}:\n{lines}{advice}")
