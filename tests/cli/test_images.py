"""What `twite run` makes of an image, compared with Pillow."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from support import metadata
from support.builder import Model, Quant
from support.command import (
    add_metadata,
    command,
    described,
    document,
    echo,
    output_of,
    refusal,
    save,
)
from support.graphs import apply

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


@pytest.mark.parametrize(
    ("file", "wanted"),
    [
        *((file, "RGB") for file in ["1.png", "L.png", "LA.png", "P.png", "RGBA.png", "RGB.bmp"]),
        *((file, "RGB") for file in ["P.gif", "RGB.webp", "RGB.tiff", "RGB.ppm", "L.pgm"]),
        *((file, mode) for file in ["L.png", "LA.png", "RGBA.png"] for mode in ["L", "RGBA"]),
    ],
)
def test_formats_and_channels(tmp_path, file, wanted):
    image = Image.fromarray(RGBA if "A" in file else RGB).convert(file.split(".")[0])
    image.save(tmp_path / file, lossless=True)
    image = Image.open(tmp_path / file).convert("RGBA")
    if wanted != "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    expected = np.atleast_3d(image.convert(wanted))[None]
    flags = ["--channels=rgba"] * (wanted == "RGBA")
    found = output_of(tmp_path, echo("uint8", expected.shape), tmp_path / file, *flags)
    assert_near(found, expected, (wanted == "L") + ("A" in file and wanted != "RGBA"))


def test_background(tmp_path):
    Image.new("RGBA", (2, 2), (200, 0, 0, 0)).save(tmp_path / "x.png")
    found = output_of(tmp_path, echo("uint8", [2, 2, 3]), tmp_path / "x.png", "--background=1,2,3")
    assert found[0, 0].tolist() == [1, 2, 3]


def test_order_of_channels_and_the_fourth(tmp_path, photo):
    assert_near(
        output_of(tmp_path, echo("uint8", RGB.shape), photo, "--channels=bgr"), RGB[..., ::-1], 0
    )
    model = described(echo("float32", RGBA.shape), [127.5], [127.5])
    found = output_of(tmp_path, model, photo, "--channels=bgr0")
    assert_near(found, np.dstack([RGB[..., ::-1] / 127.5 - 1, np.zeros((6, 10))]), 1e-6)
    assert "--channels rgba" in refusal("run", tmp_path / "model.tflite", "-i", photo)
    assert "names 3 channels" in refusal(
        "run", tmp_path / "model.tflite", "-i", photo, "--channels=bgr"
    )


def test_letterbox(tmp_path, photo):
    found = output_of(tmp_path, echo("uint8", [10, 10, 3]), photo, "--fit=letterbox")
    assert_near(found, np.pad(RGB, [(2, 2), (0, 0), (0, 0)]), 0)


def test_an_open_side_takes_the_size_in_the_metadata(tmp_path, photo):
    model = echo("uint8", [1, 1, 1, 3], signature=[1, -1, -1, 3])
    model = metadata.with_metadata(model, [{3: {0: 2, 1: {1: {0: 5, 1: 4}}}}])
    assert output_of(tmp_path, model, photo).shape == (1, 4, 5, 3)


def test_color_key(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "x.png", transparency=tuple(map(int, RGB[0, 0])))
    found = output_of(tmp_path, echo("uint8", [6, 10, 4]), tmp_path / "x.png", "--channels=rgba")
    assert_near(found, np.array(Image.open(tmp_path / "x.png").convert("RGBA")), 0)


def test_sixteen_bits_are_kept(tmp_path):
    file = "deep.png"
    samples = np.random.default_rng(0).integers(0, 2**16, (6, 10), np.uint16)
    Image.fromarray(samples).save(tmp_path / file)
    found = output_of(tmp_path, echo("float32", [6, 10]), tmp_path / file, "--pixels=0..1")
    assert_near(found, samples / 65535, 1e-6)
    ten_bits = save(tmp_path / "x.pgm", b"P5 10 6 1023\n" + (samples >> 6).astype(">u2").tobytes())
    found = output_of(tmp_path, echo("float32", [6, 10]), ten_bits, "--pixels=0..1")
    assert_near(found, (samples >> 6) / 1023, 1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_upright_by_exif(tmp_path, orientation):
    exif, path = Image.Exif(), tmp_path / "x.jpg"
    exif[0x112] = orientation
    Image.fromarray(RGB).resize((40, 24)).save(path, exif=exif, quality=98, subsampling=0)
    expected = ImageOps.exif_transpose(Image.open(path)).resize((7, 12), Image.BILINEAR)
    found = output_of(tmp_path, echo("uint8", [12, 7, 3]), path)
    assert_near(found, np.array(expected), 3)


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "JPEG"])
def test_every_format_is_turned(tmp_path, format):
    exif, stream = Image.Exif(), io.BytesIO()
    exif[0x112] = 6
    upright = Image.fromarray(RGB).resize((40, 24))
    settings = {"quality": 100, "subsampling": 0} if format == "JPEG" else {"lossless": True}
    upright.transpose(Image.ROTATE_90).save(stream, format, exif=exif, **settings)
    data = stream.getvalue()
    if format == "JPEG":  # A comment before the EXIF segment must not hide it.
        data = data[:2] + b"\xff\xfe\0\4hi" + data[2:]
    found = output_of(tmp_path, echo("uint8", [24, 40, 3]), save(tmp_path / "x", data))
    assert_near(found, np.array(upright), 4 * (format == "JPEG"))


@pytest.mark.parametrize("name", ["x.gif", "x.webp", "x.tiff", "x.mjpeg", "x.ppm"])
def test_each_frame_is_a_run(tmp_path, name):
    path, levels = tmp_path / name, [10, 120, 250]
    first, *rest = frames = [Image.new("RGB", (4, 4), (level,) * 3) for level in levels]
    if name in ("x.mjpeg", "x.ppm"):
        with path.open("wb") as file:
            for frame in frames:
                frame.save(file, "JPEG" if "jpeg" in name else "PPM", quality=100)
    else:
        first.save(path, save_all=True, append_images=rest, lossless=True)
    model = save(tmp_path / "m", echo("uint8", [2, 2, 3]))
    runs = document("run", model, "-i", path)["runs"]
    assert [(run["step"], run["outputs"][0]["max"]) for run in runs] == list(enumerate(levels))
    assert document("dump", model, "-i", path, "-o", tmp_path / "d")["steps"] == 3


def test_what_cannot_be_read_is_named(tmp_path):
    model, image = save(tmp_path / "m", echo("uint8", RGB.shape)), Image.fromarray(RGB)
    image.save(tmp_path / "a.png", save_all=True, append_images=[image.rotate(180)])
    assert "animated PNG" in refusal("run", model, "-i", tmp_path / "a.png")
    video = save(tmp_path / "a.mp4", b"\0\0\0\x18ftypisom" + bytes(99))
    assert "ffmpeg" in refusal("run", model, "-i", video)
    size = struct.pack("<HH", 14000, 14000)
    frame = b"\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0" + size + b"\0\2\2D\1\0;"
    bomb = save(tmp_path / "a.gif", b"GIF89a" + size + frame)
    assert "too large: 14000 x 14000" in refusal("run", model, "-i", bomb)


def test_a_huge_picture_is_shrunk_as_it_is_read(tmp_path):
    small = Image.fromarray(RGB[..., 0])
    small.resize((5500, 3300), Image.NEAREST).save(tmp_path / "x.png", compress_level=1)
    expected = small.resize((500, 300), Image.NEAREST).resize((10, 6), Image.BILINEAR)
    assert_near(
        output_of(tmp_path, echo("uint8", [6, 10]), tmp_path / "x.png"), np.array(expected), 3
    )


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
        ("qint8", Quant(0.975 / 255, -128), np.minimum(RGB / 0.975, 255) - 128),
        ("qint16", Quant(255 / 32767), RGB / 255 * 32767),
        ("int8", None, RGB - 128.0),
        ("int32", None, RGB),
    ],
)
def test_default_for_integers(tmp_path, photo, type, quant, expected):
    assert_near(output_of(tmp_path, echo(type, RGB.shape, quant), photo), expected, 0.51)


@pytest.mark.parametrize(
    ("type", "quant"),
    [("float32", None), ("qint16", Quant(1 / 32767)), ("qint8", Quant(1.08, -13))],
)
def test_a_range_that_nothing_states_is_not_guessed(tmp_path, photo, type, quant):
    model = save(tmp_path / "m", echo(type, RGB.shape, quant))
    assert refusal("run", model, "-i", photo, photo).count("--pixels 0..1") == 1
    command("bench", model, "-i", photo, "--runs=1", "--warmup=0")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("0..1", RGB / 255),
        ("-1..1", RGB / 127.5 - 1),
        ("255..0", 255.0 - RGB),
        ("imagenet", IMAGENET),
    ],
    ids=lambda value: "",
)
def test_named_ranges_apply_to_pictures_and_arrays(tmp_path, photo, name, expected):
    for file in photo, save(tmp_path / "x.npy", RGB):
        found = output_of(tmp_path, echo("float32", [1, *RGB.shape]), file, "--pixels", name)
        assert_near(found[0], expected, 1e-5)
    planes = save(tmp_path / "x.npy", RGB.transpose(2, 0, 1))
    found = output_of(tmp_path, echo("float32", [3, 6, 10]), planes, "--pixels", name)
    assert_near(found, expected.transpose(2, 0, 1), 1e-5)


def test_options_that_would_do_nothing_are_refused(tmp_path):
    model = save(tmp_path / "m", echo("uint8", RGB.shape))
    raw = save(tmp_path / "x.raw", RGB.tobytes())
    for flag in "--std=2", "--crop=0.5", "--channels=bgr":
        assert "apply to pictures" in refusal("run", model, "-i", raw, flag)
    assert "one or the other" in refusal("run", model, "-i", raw, "--std=2", "--pixels=0..1")
    assert "takes a range" in refusal("run", model, "-i", raw, "--pixels=1..1")


def test_compare_takes_the_range_from_either_model(tmp_path, photo):
    def absolute():
        model = Model()
        apply(model, "ABS", model.input("float32", RGB.shape))
        return model

    plain = save(tmp_path / "plain", absolute())
    stated = save(tmp_path / "stated", described(absolute(), [0], [255]))
    command("compare", plain, stated, "-i", photo, "--max-error=0")
    command("compare", stated, plain, "-i", photo, "--max-error=0")
    assert "--pixels" in refusal("compare", plain, plain, "-i", photo)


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


def test_bytes_that_are_quantized_for_the_stated_range_are_the_pixels(tmp_path, photo):
    def stored(scale):
        model = echo("quint8", RGB.shape, Quant(scale, 128))
        return output_of(tmp_path, described(model, [127.5], [127.5]), photo)

    np.testing.assert_array_equal(stored(1 / 128), RGB)
    assert_near(stored(1 / 64), (RGB / 127.5 - 1) * 64 + 128, 0.51)


def test_damaged_metadata_is_set_aside(tmp_path, photo):
    for model in (
        add_metadata(echo("float32", RGB.shape), b"\xff" * 9),
        described(echo("float32", RGB.shape), [0], [0]),
    ):
        assert_near(output_of(tmp_path, model, photo, *RAW), RGB, 0)
        assert "damaged" in refusal("run", tmp_path / "model.tflite", "-i", photo)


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
