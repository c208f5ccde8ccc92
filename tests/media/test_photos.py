import io
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.errors import FaceoccError
from faceocc_stream.media.photos import read_photo
from harness.media import save

Turn = PIL.Image.Transpose


@pytest.fixture(scope="module")
def photo(orl):
    """RGB, with a warm cast that shows a swap of channels."""
    return PIL.Image.fromarray((orl[5][0][..., None] * (1.0, 0.8, 0.6)).astype(np.uint8))


def saved(photo, kind, **options):
    file = io.BytesIO()
    photo.save(file, kind, **options)
    return io.BytesIO(file.getvalue())


def assert_shows(found, photo):
    assert found.dtype == np.uint8
    assert np.abs(found[..., ::-1] - np.asarray(photo.convert("RGB"), float)).mean() < 4


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *(("JPEG", mode) for mode in ("RGB", "L", "CMYK")),
        *(("PNG", mode) for mode in ("RGB", "RGBA", "LA", "P")),
        *((kind, "RGB") for kind in ("HEIF", "AVIF", "WEBP", "TIFF", "BMP")),
    ],
)
def test_every_form_gives_the_same_picture(photo, kind, mode):
    photo = photo.convert(mode)
    assert_shows(read_photo(saved(photo, kind, quality=90) if kind != "TIFF" else saved(photo, kind)), photo)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_sixteen_bits_are_scaled(tmp_path, photo, mode):
    deep = np.asarray(photo.convert(mode)).astype(np.uint16) * 257
    assert_shows(read_photo(save(tmp_path / "A.PNG", deep[..., ::-1] if mode == "RGB" else deep)), photo.convert(mode))


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "WEBP", "PNG"])
@pytest.mark.parametrize(("orientation", "stored"), [(3, Turn.ROTATE_180), (6, Turn.ROTATE_90), (5, Turn.TRANSPOSE)])
def test_exif_orientation_is_applied_once(photo, kind, orientation, stored):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    assert_shows(read_photo(saved(photo.transpose(stored), kind, exif=exif.tobytes(), quality=90)), photo)


def test_what_is_transparent_does_not_show(photo):
    cut_out = photo.convert("RGBA")
    cut_out.paste((0, 255, 0, 0), (0, 0, 10, 10))
    assert (read_photo(saved(cut_out, "PNG"))[:10, :10] == 255).all()


def test_fifty_megapixels_are_shrunk_while_decoding(photo):
    found = read_photo(saved(photo.resize((6440, 7840), PIL.Image.Resampling.NEAREST), "JPEG"), enough=1500)
    assert found.shape == (1960, 1610, 3)
    assert_shows(cv2.resize(found, photo.size, interpolation=cv2.INTER_AREA), photo)


@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(photo, side):
    png = bytearray(saved(photo, "PNG").getvalue())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(FaceoccError, match="over the limit of 80 megapixels"):
        read_photo(io.BytesIO(png))


def test_bad_files_name_their_cause(tmp_path, photo):
    half = io.BytesIO(saved(photo, "JPEG").getvalue()[:1500])
    for file, cause in ((tmp_path / "a.jpg", "no such file"), (io.BytesIO(b"text"), "not a photo"), (half, "cut off")):
        with pytest.raises(FaceoccError, match=cause):
            read_photo(file)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "WEBP"])
def test_a_spoilt_file_gives_a_picture_or_a_clear_error(photo, kind):
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "maker"
    whole = saved(photo, kind, exif=exif.tobytes()).getvalue()

    @given(st.dictionaries(st.integers(0, 600), st.integers(0, 255), max_size=4))
    def spoil(changes):
        spoilt = bytes(changes.get(place, byte) for place, byte in enumerate(whole))
        try:
            outcome = read_photo(io.BytesIO(spoilt), enough=100).shape[2]
        except FaceoccError as error:
            outcome = str(error)
        assert outcome == 3 or "\n" not in outcome

    spoil()
