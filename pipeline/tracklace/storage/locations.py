"""Paths and fsspec URLs, treated alike. A URL is a `upath.UPath`, which has the methods of a `Path`."""

import functools
import os
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracklace.errors import InputError

_SECRETS_IN_URL = re.compile(r"://.*:.*@|://.*\?")  # a password, or the query of a signed URL
_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:\w+:)?[/\\](?:(?![:;] ).)*[/\\]""")
_COPIES_KEPT = 4  # a worker returns to the same video for chunk after chunk


def without_folders(message: str) -> str:
    """A message for a file that gets mailed: of each absolute path or URL, only the last name is left."""
    return _FOLDERS.sub("", message)


def locate(text: str) -> Path:
    """An absolute path or a URL. Raises `InputError`, which does not show them, if it holds credentials."""
    if "://" not in text:
        return Path(os.path.abspath(Path(text).expanduser()))  # noqa: PTH100 (a link keeps its own name)
    scheme = text.partition("://")[0]
    if _SECRETS_IN_URL.search(text):
        raise InputError(
            f"a {scheme}:// URL holds a password or a query, which outputs and logs would repeat; "
            "give credentials through the environment or fsspec's configuration"
        )
    from upath import UPath

    try:
        url: Any = UPath(text)
        url.fs.invalidate_cache()  # which also imports the protocol's package
    except (ImportError, ValueError) as error:
        raise InputError(f"{text}: cannot open {scheme}:// URLs ({error})") from error
    return Path(url.path) if is_local(url) else url


def reach(text: str) -> Path:
    """As `locate`, and raises `InputError` if a URL's store does not answer or refuses us."""
    path = locate(text)
    try:
        path.exists()
    except Exception as error:  # each store's library has errors of its own
        raise InputError(f"{text}: cannot be reached ({error}); check it, and any credentials") from error
    return path


def is_local(path: Path) -> bool:
    """Whether the operating system can open the path."""
    return isinstance(path, os.PathLike)


def file_system(url: Any) -> Any:
    """The fsspec file system of a URL."""
    return url.fs


def stored_bytes(path: Path) -> bytes | None:
    """What a file holds, or None if it is not there. For a URL this takes one request."""
    try:
        return path.read_bytes() if is_local(path) else bytes(file_system(path).cat_file(str(path)))
    except (FileNotFoundError, NotADirectoryError):
        return None


def relative_path(path: Path, start: Path) -> str:
    """A local path as seen from the folder `start`; absolute if it is on another Windows drive."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return str(path)


def forget_listings(*paths: Path) -> None:
    """Make remote file systems look again, since another process may have written to them."""
    for path in paths:
        if not is_local(path):
            file_system(path).invalidate_cache()


def remote_versions(url: Any) -> tuple[tuple[str, str], ...]:
    """Each file at or under a URL: its name from the URL's parent on, and the store's own checksum."""
    own = url.fs.info(url.path)
    files = url.fs.find(url.path, detail=True) if own["type"] == "directory" else {url.path: own}
    return tuple(
        (url.name + name.removeprefix(url.path.rstrip("/")), about.get("ETag") or url.fs.ukey(name))
        for name, about in sorted(files.items())
        if not name.endswith("/")
    )


@contextmanager
def local_copy(path: Path, *siblings: Path) -> Iterator[Path]:
    """The file or folder on this machine: itself, or a temporary copy, which is reused until it changes."""
    if is_local(path):
        yield path
        return
    versions = tuple(version for url in (path, *siblings) for version in remote_versions(url))
    folder = _download(path.parent, versions)  # deleted once neither the cache nor this block holds it
    copy = Path(folder.name, path.name)
    try:
        yield copy
    except InputError as error:
        raise InputError(str(error).replace(str(copy), str(path))) from error


@functools.lru_cache(_COPIES_KEPT)
def _download(parent: Any, versions: tuple[tuple[str, str], ...]) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="tracklace-")
    for name, _ in versions:  # one by one, since fsspec's `get` reads brackets and stars as patterns
        copy = Path(folder.name, name)
        if copy.resolve().is_relative_to(Path(folder.name).resolve()):  # an object's name may hold ".."
            copy.parent.mkdir(parents=True, exist_ok=True)
            parent.fs.get_file(posixpath.join(parent.path, name), str(copy))
    return folder
