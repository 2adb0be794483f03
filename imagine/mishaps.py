"""Naming what stands where a file was expected."""

from pathlib import Path

from imagine.errors import ImagineError

_UNFINISHED = (".crdownload", ".part", ".partial", ".download", ".incomplete", ".aria2")
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar", ".xz", ".bz2", ".zst")


def refuse_pointer(start: bytes, name: object) -> None:
    if start.startswith(b"version https://git-lfs"):
        raise ImagineError(f"{name}: is a Git LFS pointer, not the file itself. Run 'git lfs pull' in its repository.")


def refuse_packaging(path: Path) -> None:
    if path.suffix.lower() in _UNFINISHED:
        raise ImagineError(f"{path}: is an unfinished download. Let it finish, or download it again.")
    if path.suffix.lower() in _ARCHIVES:
        raise ImagineError(f"{path}: is an archive. Unpack it first.")


def unfinished_download_in(folder: Path) -> str:
    """A sentence that names one, or nothing. The hub's client keeps its own in a folder `.cache`."""
    places = ("*", "*/*", "*/*/*", ".cache/huggingface/download/**/*")
    found = next((path for place in places for path in folder.glob(place) if path.suffix.lower() in _UNFINISHED), None)
    return f"{found} is an unfinished download. Let it finish, or download the dataset again." if found else ""
