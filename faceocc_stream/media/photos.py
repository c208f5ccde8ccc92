"""Reads a photo as people see it, whatever a phone or an editor saved."""

import warnings
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Image

MAX_PHOTO_PIXELS = 80_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_OVER_LIMIT = f"over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels for a photo"

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


class NotAPhoto(FaceoccError):
    """The file is something else. It may still be video."""


def read_photo(file: Path | BinaryIO, *, enough: int | None = None) -> Image:
    """The upright picture as uint8 BGR, with white behind any transparency.

    With `enough`, a large photo is shrunk by a whole factor that leaves its longer side at least that many pixels.
    A `FaceoccError` gives the cause, and leaves naming the file to the caller.
    """
    try:
        # Pillow warns of odd metadata, which does the pixels no harm, and of sizes that are refused here anyway.
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(file, formats=_FORMATS) as photo:
            if photo.format == "GIF" and getattr(photo, "is_animated", False):
                raise NotAPhoto("an animation, not a photo")
            if photo.width * photo.height > MAX_PHOTO_PIXELS:
                raise FaceoccError(f"{photo.width}x{photo.height} is {_OVER_LIMIT}")
            if enough and max(photo.size) > enough:
                scale = enough / max(photo.size)
                photo.draft(None, (max(1, int(photo.width * scale)), max(1, int(photo.height * scale))))
            PIL.ImageOps.exif_transpose(photo, in_place=True)
            return _to_bgr(photo, max(1, max(photo.size) // enough) if enough else 1)
    except PIL.UnidentifiedImageError:
        raise NotAPhoto("not a photo in a known format") from None
    except PIL.Image.DecompressionBombError:
        raise FaceoccError(_OVER_LIMIT) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # what Pillow's decoders raise
        system = getattr(error, "strerror", None)
        raise FaceoccError(system.lower() if system else "the photo is damaged or cut off") from None


def _to_bgr(photo: PIL.Image.Image, factor: int) -> Image:
    if photo.mode.startswith("I"):  # 16-bit grey, which `convert` would clip and not scale
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    mode = "RGBA" if photo.has_transparency_data else "RGB"
    photo = (photo if photo.mode == mode else photo.convert(mode)).reduce(factor)
    if mode == "RGBA":
        photo = PIL.Image.alpha_composite(PIL.Image.new(mode, photo.size, "white"), photo).convert("RGB")
    return cv2.cvtColor(np.asarray(photo), cv2.COLOR_RGB2BGR)
