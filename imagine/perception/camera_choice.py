"""Which camera took a photo: as the user says, as a file beside it says, or as its shape suggests."""

import math
import numbers
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import ExifTags

from imagine import limits
from imagine.errors import ImagineError, unknown_name
from imagine.geometry.cameras import (
    CVUSA_SIZE,
    HAND_HELD_HEIGHT_M,
    STREET_VIEW_HEIGHT_M,
    Camera,
    Panorama,
    Pinhole,
)
from imagine.images import open_image, read_file
from imagine.text_files import read_json_object, read_text

CAMERA_NAMES = ("auto", "cvusa", "equirect", "pinhole", "fov", "satellite")
FOV_SUBSET_FOV_DEG = 52.5
_USUAL_LONG_SIDE_FOV_DEG = 66
_FULL_FRAME_DIAGONAL_MM = 43.27


@dataclass(frozen=True)
class CameraChoice:
    camera: Camera
    focal_known: bool = True
    pitch_known: bool = True


def choose_camera(path: Path, width: int, height: int, name: str = "auto") -> CameraChoice:
    if name.lower().endswith(".json"):
        return read_camera_file(Path(name), width, height)
    if name not in CAMERA_NAMES:
        raise unknown_name("camera", name, [*CAMERA_NAMES, "FILE.json"])
    if name in ("auto", "pinhole") and (beside := _camera_file_beside(path)):
        return read_camera_file(beside, width, height)
    aspect, focal_mm = width / height, _full_frame_focal_mm(path)
    if name == "cvusa" or (name == "auto" and math.isclose(aspect, CVUSA_SIZE[0] / CVUSA_SIZE[1], rel_tol=0.02)):
        return CameraChoice(Panorama.cvusa(width, height))
    if name == "equirect" or (name == "auto" and math.isclose(aspect, 2, rel_tol=0.005) and focal_mm < 14):
        return CameraChoice(Panorama.equirect(width, height))
    if name == "fov":
        camera = Pinhole.from_fov(width, height, FOV_SUBSET_FOV_DEG, STREET_VIEW_HEIGHT_M)
        return CameraChoice(camera, pitch_known=False)
    focal = max(width, height) / 2 / math.tan(math.radians(_USUAL_LONG_SIDE_FOV_DEG) / 2)
    if focal_mm:
        focal = focal_mm / _FULL_FRAME_DIAGONAL_MM * math.hypot(width, height)
    return CameraChoice(Pinhole(width, height, focal, focal, width / 2, height / 2), bool(focal_mm), pitch_known=False)


def _camera_file_beside(path: Path) -> Path | None:
    """A JSON file of the same name may be some other tool's, and is then left alone."""
    for beside in (path.with_suffix(".json"), path.with_suffix(".JSON")):
        if not beside.is_file() or _is_a_list_with_no_focal_length(read_text(beside)):
            continue
        if {"fx", "fy", "cx", "cy"} & {key.strip().lower() for key in read_json_object(beside)}:
            return beside
    return None


def _is_a_list_with_no_focal_length(text: str) -> bool:
    return text.lstrip().startswith("[") and "fx" not in text.lower()


def _full_frame_focal_mm(path: Path) -> float:
    exif = open_image(read_file(path), path).getexif().get_ifd(ExifTags.IFD.Exif)
    tags = ExifTags.Base

    def number(tag: int) -> float:
        return float(value) if isinstance(value := exif.get(tag), numbers.Real) else math.nan

    focal_mm = number(tags.FocalLengthIn35mmFilm)
    if not focal_mm > 0 and number(tags.FocalPlaneXResolution) > 0:
        # Some makers state the sensor's pixels to the inch, or to the centimetre, instead.
        pixel_mm = (10 if exif.get(tags.FocalPlaneResolutionUnit) == 3 else 25.4) / number(tags.FocalPlaneXResolution)
        diagonal_mm = pixel_mm * math.hypot(number(tags.ExifImageWidth), number(tags.ExifImageHeight))
        focal_mm = number(tags.FocalLength) * _FULL_FRAME_DIAGONAL_MM / diagonal_mm if 5 < diagonal_mm < 70 else 0
    return focal_mm if 5 < focal_mm < 1000 else 0.0


def read_camera_file(path: Path, width: int, height: int) -> CameraChoice:
    stored = read_json_object(path, limits.SETTINGS_BYTES)
    fields = {key.strip().lower(): value for key, value in stored.items() if value is not None}

    def number(key: str, low: float, high: float, unit: str, default: float | None = None) -> float:
        if key not in fields and default is None:
            raise ImagineError(f"{path}: has no '{key}'. A camera file holds fx, fy, cx and cy, in pixels.")
        try:
            value = float(fields.get(key, default or 0))
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not low <= value <= high:
            raise ImagineError(f"{path}: '{key}' is {fields[key]!r}. Give a number of {unit} from {low:g} to {high:g}.")
        return value

    longest = max(width, height)
    camera = Pinhole(
        width,
        height,
        number("fx", longest / 20, longest * 50, "pixels"),
        number("fy", longest / 20, longest * 50, "pixels"),
        number("cx", -width, 2 * width, "pixels"),
        number("cy", -height, 2 * height, "pixels"),
        number("camera_height", 0.1, 50, "metres", HAND_HELD_HEIGHT_M),
    )
    return CameraChoice(
        replace(camera, pitch_deg=number("pitch_deg", -80, 80, "degrees", 0)), True, "pitch_deg" in fields
    )
