"""Result files: .npz archives that appear whole or not at all, carry a version and need no pickle."""

import errno
import glob
import os
import secrets
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

FORMAT_VERSION = 1
OPTIONAL = {"user_samples"}  # Parameters that not every file of this version has.
FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Raise now the error that writing `path` would raise after the work."""
    if os.path.exists(target := os.path.realpath(path)) and not os.path.isfile(target):
        raise OSError(errno.EINVAL, "not a regular file", os.fspath(path))
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))
    draft = _draft(path)
    try:
        draft.touch()
    except OSError as error:
        raise OSError(error.errno, f"cannot be written ({error.strerror})", os.fspath(path)) from None
    draft.unlink()


def write(path: FilePath, content: str, fields: Mapping[str, Any]) -> None:
    """Store numbers, strings and arrays as a file of one kind of `content`; None is left out."""
    stored: dict[str, Any] = {
        name: np.asarray(value) for name, value in fields.items() if value is not None
    }
    if pickled := [name for name, value in stored.items() if value.dtype.hasobject]:
        raise TypeError(f"{pickled[0]} = {fields[pickled[0]]!r} cannot be stored without pickle")
    draft = _draft(path)
    try:
        with draft.open("wb") as file:
            np.savez(file, content=content, format_version=FORMAT_VERSION, **stored)
            file.flush()
            os.fsync(file.fileno())  # Else a power cut could leave the name on an empty file.
        draft.replace(os.path.realpath(path))
    finally:
        draft.unlink(missing_ok=True)


def read(path: FilePath, content: str) -> dict[str, Any]:
    """Return the fields given to `write`: scalars as Python's own, sequences as arrays."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                fields = {name: np.asarray(value) for name, value in archive.items()}
        except zipfile.BadZipFile, ValueError, EOFError:
            raise ValueError(f"{path} is damaged, or is not a {content} file") from None
    values = {name: value if value.ndim else value.item() for name, value in fields.items()}
    if str(values.pop("content", None)) != content:
        raise ValueError(f"{path} is not a {content} file")
    if (version := values.pop("format_version", None)) != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}, and this fasthc reads {FORMAT_VERSION}")
    return values


def read_matching(path: FilePath, content: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return a file's fields, or raise ValueError if other `parameters` made it."""
    fields = read(path, content)
    for name, wanted in parameters.items():
        if name in OPTIONAL and name not in fields:
            continue
        if not np.array_equal(found := fields.get(name), wanted):  # type: ignore[arg-type]
            raise ValueError(f"{path} was made with {name} = {_brief(found)}, not {_brief(wanted)}")
    return fields


def remove(path: FilePath) -> None:
    """Delete a file, and any drafts of it that killed runs left."""
    target = Path(path)
    for leftover in [target, *target.parent.glob(f".{glob.escape(target.name)}.*.draft")]:
        leftover.unlink(missing_ok=True)


def _draft(path: FilePath) -> Path:
    target = Path(os.path.realpath(path))  # Renaming is atomic only within one file system.
    return target.with_name(f".{target.name}.{secrets.token_hex(4)}.draft")


def _brief(value: Any) -> str:
    return f"{np.size(value)} values from {np.ravel(value)[0]}" if np.size(value) > 12 else str(value)
