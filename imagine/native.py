"""Importing Open3D, which links to system libraries that a fresh machine may lack."""

import contextlib
import ctypes
import functools
import re
import sys
from typing import Any

from imagine.errors import ImagineError

DEBIAN_PACKAGES = {
    "libEGL": "libegl1",
    "libGL": "libgl1",
    "libX11": "libx11-6",
    "libgfortran": "libgfortran5",
    "libgomp": "libgomp1",
    "libidn2": "libidn2-0",
    "libudev": "libudev1",
    "libusb-1": "libusb-1.0-0",
}


@functools.cache
def open3d() -> Any:
    if sys.platform == "linux":
        import libusb_package

        # Open3D needs libusb only for depth cameras; the wheel's copy satisfies the linker without root.
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(libusb_package.get_library_path()))
    try:
        import open3d as library
    except (ImportError, OSError) as error:
        raise ImagineError(explain_import_failure(str(error))) from error
    return library


def explain_import_failure(message: str) -> str:
    missing = re.search(r"(lib[\w+-]+)[\w.]*\.so[\w.]*", message)
    if not missing:
        return f"Open3D cannot be imported ({message}). Reinstall it: pip install --force-reinstall open3d"
    package = DEBIAN_PACKAGES.get(missing[1], missing[1].lower())
    packages = " ".join(dict.fromkeys([package, "libgl1", "libegl1", "libx11-6"]))
    return f"Open3D needs the system library {missing[0]}. On Debian or Ubuntu: sudo apt-get install {packages}"
