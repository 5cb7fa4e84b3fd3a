"""What `twite run` makes of an image, compared with Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from support.builder import Quant
from support.command import add_metadata, command, described, echo, output_of, refusal, save

RGBA = np.random.default_rng(0).integers(0, 256, (6, 10, 4), np.uint8)
RGB = RGBA[..., :3]
IMAGENET = (RGB / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
RAW = ["--mean", "0", "--std", "1"]


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def assert_near(found, expected, tolerance):
    np.testing.assert_allclose(np.float64(found), np.float64(expected), 0, tolerance, strict=True)


@pytest.mark.parametrize("wanted", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize(
    "file",
    ["1.png", "L.png", "LA.png", "P.png", "RGBA.png", "RGB.bmp", "P.gif"],
)
def test_channels(tmp_path, file, wanted):
    Image.fromarray(RGBA if "A" in file else RGB).convert(file[:-4]).save(tmp_path / file)
    expected = np.atleast_3d(Image.open(tmp_path / file).convert(wanted))[None]
    found = output_of(tmp_path, echo("uint8", expected.shape), tmp_path / file)
    assert_near(found, expected, int(wanted == "L"))


def test_color_key(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "x.png", transparency=tuple(map(int, RGB[0, 0])))
    found = output_of(tmp_path, echo("uint8", [6, 10, 4]), tmp_path / "x.png")
    assert_near(found, np.array(Image.open(tmp_path / "x.png").convert("RGBA")), 0)


def test_sixteen_bits_are_kept(tmp_path):
    file = "deep.png"
    samples = np.random.default_rng(0).integers(0, 2**16, (6, 10), np.uint16)
    Image.fromarray(samples).save(tmp_path / file)
    found = output_of(tmp_path, echo("float32", [6, 10]), tmp_path / file)
    assert_near(found, samples / 65535, 1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_upright_by_exif(tmp_path, orientation):
    exif, path = Image.Exif(), tmp_path / "x.jpg"
    exif[0x112] = orientation
    Image.fromarray(RGB).resize((40, 24)).save(path, exif=exif, quality=98, subsampling=0)
    expected = ImageOps.exif_transpose(Image.open(path)).resize((7, 12), Image.BILINEAR)
    found = output_of(tmp_path, echo("uint8", [12, 7, 3]), path)
    assert_near(found, np.array(expected), 3)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_crop(tmp_path, orientation):
    exif, path = Image.Exif(), tmp_path / "x.jpg"
    exif[0x112] = orientation
    Image.fromarray(RGB).resize((40, 24)).save(path, exif=exif, quality=98, subsampling=0)
    upright = np.array(ImageOps.exif_transpose(Image.open(path)))
    top, left = (np.array(upright.shape[:2]) - 21) // 2
    found = output_of(tmp_path, echo("uint8", [21, 21, 3]), path, "--crop", "0.875")
    assert_near(found, upright[top : top + 21, left : left + 21], 3)


def test_shape_flag_sets_the_size(tmp_path, photo):
    expected = np.array(Image.open(photo).resize((5, 7), Image.BILINEAR))[None]
    found = output_of(tmp_path, echo("float16", [1, 2, 2, 3]), photo, "--shape=1x7x5x3", *RAW)
    assert_near(found, expected, 1.1)


@pytest.mark.parametrize("size", [(2, 2), (5, 3), (7, 11), (224, 224), (513, 2)])
def test_resize_is_bilinear_with_antialiasing(tmp_path, photo, size):
    found = output_of(tmp_path, echo("uint8", [*size[::-1], 3]), photo)
    expected = np.array(Image.open(photo).resize(size, Image.BILINEAR))
    assert_near(found, expected, 1)


@pytest.mark.parametrize(
    ("shape", "signature", "expected"),
    [
        ([1, 6, 10, 3], None, RGB[None]),
        ([2, 6, 10, 3], None, np.stack([RGB, RGB])),
        ([1, 3, 6, 10], None, RGB.transpose(2, 0, 1)[None]),
        ([3, 6, 10], None, RGB.transpose(2, 0, 1)),
        ([1, 1, 1, 3], [-1, -1, -1, 3], RGB[None]),
        ([1, 3, 1, 1], [1, 3, -1, -1], RGB.transpose(2, 0, 1)[None]),
    ],
)
def test_layouts(tmp_path, photo, shape, signature, expected):
    assert_near(output_of(tmp_path, echo("uint8", shape, signature=signature), photo), expected, 0)


@pytest.mark.parametrize(
    ("type", "quant", "expected"),
    [
        ("qint8", Quant(1 / 255, -128), RGB - 128.0),
        ("qint8", Quant(1 / 127.5, -1), RGB - 128.0),
        ("quint8", Quant(1 / 128, 128), RGB),
        ("qint8", Quant(0.01865, -14), np.clip(IMAGENET / 0.01865 - 14, -128, 127)),
        ("qint16", Quant(1 / 32767), (RGB / 127.5 - 1) * 32767),
        ("qint16", Quant(255 / 32767), RGB / 255 * 32767),
        ("int8", None, RGB - 128.0),
        ("int32", None, RGB),
    ],
)
def test_default_for_integers(tmp_path, photo, type, quant, expected):
    assert_near(output_of(tmp_path, echo(type, RGB.shape, quant), photo), expected, 0.51)


def test_default_for_floats_is_announced(tmp_path, photo):
    assert_near(output_of(tmp_path, echo("float32", RGB.shape), photo), RGB / 127.5 - 1, 1e-6)
    assert "-1 to 1" in command("run", tmp_path / "model.tflite", "-i", photo).stderr
    assert not command("run", tmp_path / "model.tflite", "-i", photo, *RAW).stderr
    planar = output_of(tmp_path, echo("float32", [3, 6, 10]), photo)
    assert_near(planar, IMAGENET.transpose(2, 0, 1), 1e-5)


def test_metadata_and_then_flags_override_the_default(tmp_path, photo):
    mean, deviation = [10, 20, 30], [2, 4, 8]
    real = (RGB - np.float32(mean)) / deviation
    model = described(echo("float32", RGB.shape), mean, deviation)
    assert_near(output_of(tmp_path, model, photo), real, 1e-5)
    assert_near(output_of(tmp_path, model, photo, *RAW), RGB, 0)
    assert "mean 10,20,30, std 2,4,8" in command("info", tmp_path / "model.tflite").stdout
    flags = ["--mean", "10,20,30", "--std", "2,4,8"]
    assert_near(output_of(tmp_path, echo("float32", RGB.shape), photo, *flags), real, 1e-5)
    model = described(echo("qint8", RGB.shape, Quant(0.5, -9)), mean, deviation)
    assert_near(output_of(tmp_path, model, photo), np.clip(real / 0.5 - 9, -128, 127), 0.5)


def test_damaged_metadata_is_set_aside(tmp_path, photo):
    for model in (
        add_metadata(echo("float32", RGB.shape), b"\xff" * 9),
        described(echo("float32", RGB.shape), [0], [0]),
    ):
        assert_near(output_of(tmp_path, model, photo), RGB / 127.5 - 1, 1e-6)
        assert "damaged" in command("run", tmp_path / "model.tflite", "-i", photo).stderr


@pytest.mark.parametrize(
    ("type", "shape", "signature"),
    [
        ("float32", [100], None),
        ("float32", [1, 784], None),
        ("float32", [1, 784], [-1, 784]),
        ("float32", [1, 8, 8, 5], None),
        ("bool", [1, 8, 8, 3], None),
    ],
)
def test_inputs_that_take_no_image(tmp_path, photo, type, shape, signature):
    model = save(tmp_path / "m", echo(type, shape, signature=signature))
    assert "does not take an image" in refusal("run", model, "-i", photo)


@pytest.mark.parametrize("file", ["x.png", "x.jpg", "x.gif", "x.bmp"])
def test_truncated_image(tmp_path, file):
    path = tmp_path / file
    Image.fromarray(np.tile(RGB, (9, 9, 1))).save(path)
    save(path, path.read_bytes()[: path.stat().st_size * 3 // 4])
    model = save(tmp_path / "m", echo("uint8", RGB.shape))
    assert "cannot decode" in refusal("run", model, "-i", path)


@pytest.mark.parametrize("name", ["x.txt", "x.csv", "x.bin", "x"])
def test_an_image_is_known_whatever_its_name(tmp_path, photo, name):
    found = output_of(tmp_path, echo("uint8", RGB.shape), photo.rename(tmp_path / name))
    np.testing.assert_array_equal(found, RGB)
