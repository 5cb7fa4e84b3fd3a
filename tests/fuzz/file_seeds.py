"""Writes what fuzz_readers starts from: file_seeds.py DIRECTORY

DIRECTORY/assets gets the command lines and the files that they use, and DIRECTORY/files the seeds.
"""

import io
import json
import struct
import sys
import wave
from pathlib import Path

import numpy as np
from flatbuffers import flexbuffers
from PIL import Image

from support import metadata
from support.builder import Model, Quant, options
from support.command import echo
from support.graphs import apply, function, like
from support.metadata import with_metadata

RNG = np.random.default_rng(0)
LIMITS = "--memory-budget=2M --deadline=0.1"
LABELS = [b"cat\ndog\nemu\n", b"\xef\xbb\xbf0 cat\r\n2: dog\r\n\r\n1,caf\xc3\xa9", b"???\na\nb\nc"]
TEXTS = [
    b"1 2 3 4 5 6\n",
    b"\xef\xbb\xbf1.5,-2e1\r\n\r\nnan\t0x10:inf 1",
    b"true false 0 1 1 0",
    b"",
]


def written(write, *arguments, **named):
    file = io.BytesIO()
    write(file, *arguments, **named)
    return file.getvalue()


def arrays(type):
    values = (RNG.random((2, 3)) * 9).astype(type)
    versions = [
        (values, (1, 0)),
        (values.T, (2, 0)),
        (values.astype(values.dtype.newbyteorder()), (3, 0)),
    ]
    return [
        *(written(np.lib.format.write_array, *each) for each in versions),
        written(np.savez, t0=values, other=values),
        written(np.savez_compressed, values),
        values.tobytes(),
    ]


def picture(mode, format, **settings):
    image = Image.fromarray(RNG.integers(0, 255, (5, 7, 3), np.uint8)).convert(mode)
    return written(image.save, format, **settings)


def pictures():
    exif = Image.Exif()
    exif[0x0112] = 6
    return [
        *(picture(mode, "PNG", compress_level=0) for mode in ("1", "L", "LA", "P", "RGBA")),
        written(Image.new("I;16", (3, 2), 300).save, "PNG"),
        picture("RGB", "JPEG", exif=exif, optimize=True),
        picture("L", "JPEG", progressive=True),
        picture("RGB", "BMP"),
        picture("P", "GIF", save_all=True, append_images=[Image.new("P", (7, 5))]),
        picture("RGB", "PPM") * 2,
        picture("RGBA", "WEBP"),
        picture("RGB", "TIFF"),
    ]


def wave_file(file, channels, width, rate):
    with wave.open(file, "wb") as sound:
        sound.setparams((channels, width, rate, 0, "NONE", ""))
        sound.writeframes(RNG.bytes(40 * channels * width))


def sounds():
    forms = [(1, 2, 16000), (2, 1, 8000), (3, 3, 44100)]
    floats = (
        struct.pack(">4s5I", b".snd", 24, 64, 6, 16000, 1) + RNG.random(16).astype(">f4").tobytes()
    )
    return [*(written(wave_file, *form) for form in forms), floats]


def classifier(type="float32"):
    model = Model()
    x = model.input(type, [1, 4, 4, 3])
    mean = apply(model, "MEAN", x, model.constant("int32", [1, 2]))
    model.signature("serve", model, {"image": x}, {"scores": mean})
    return model


def detector():
    model = Model()
    model.input("uint8", [1, 4, 4, 3])
    settings = {f"{side}_scale": 1.0 for side in "xywh"} | {
        **{"max_detections": 2, "max_classes_per_detection": 1, "num_classes": 2},
        **{"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5},
    }
    values = np.zeros((1, 2, 4)), RNG.uniform(0.5, 1, (1, 2, 3)), RNG.uniform(0.2, 0.5, (2, 4))
    inputs = [model.constant("float32", each) for each in values]
    outputs = [model.tensor("float32") for _ in range(4)]
    model.op("TFLite_Detection_PostProcess", inputs, outputs, custom=flexbuffers.Dumps(settings))
    return with_metadata(model, outputs=[{}, metadata.value_labels("l")], files={"l": "a\nb\n"})


def described_detector():
    model = Model()
    model.input("uint8", [1, 4, 4, 3])
    for values in [[0.6, 0.9]], [[[0, 1, 2, 3], [1, 1, 2, 2]]], [2], [[0, 1]]:
        model.output(model.constant("float32", values))
    boxes = metadata.boxes(metadata.CORNER, [1, 0, 3, 2], True)
    return with_metadata(model, outputs=[{0: "score"}, boxes, {0: "number"}, {0: "category"}])


def decoded_models():
    def giving(*shapes):
        model = Model()
        model.input("uint8", [1, 32, 32, 3])
        model.output(*(model.constant("float32", RNG.random(shape)) for shape in shapes))
        return model

    def exported(model, **notes):
        notes |= {"stride": 32, "names": {0: "cat"}}
        return with_metadata(model, files={"metadata.json": json.dumps(notes)})

    return [
        exported(giving((1, 7, 21), (1, 4, 4, 2)), task="segment"),
        exported(giving((1, 11, 21)), task="pose", kpt_shape=[2, 3]),
        exported(giving((1, 5, 6)), task="detect"),
        giving((1, 63, 6)).build(),
        giving((1, 1, 17, 3)).build(),
        giving((1, 63), (1, 1), (1, 1)).build(),
    ]


def segmenter():
    model = Model()
    x = model.input("qint8", [1, 5, 6, 3])
    apply(
        model,
        "ARG_MAX",
        x,
        model.constant("int32", 3),
        type="int32",
        option=options("ArgMaxOptions", outputType=2),
    )
    return model.build()


def branching():
    model = Model()
    x = model.input("float32", [1, 4, 4, 3], signature=[1, -1, -1, 3])
    branch = function(model, [x], lambda graph, a: [apply(graph, "ADD", a, a)])
    option = options("IfOptions", thenSubgraphIndex=branch, elseSubgraphIndex=branch)
    model.op("IF", [model.constant("bool", [True]), x], like(model, x), option)
    return model.build()


def untrusted_models():
    ports = [metadata.scaled(127.5, 127.5)], [{0: "scores", 6: [{0: "l", 2: 2}]}]
    labelled = with_metadata(classifier(), *ports, {"l": LABELS[0]}, {0: "name", 4: "author"})
    return [labelled, detector(), described_detector(), segmenter(), branching(), *decoded_models()]


def model_lists():
    sequences = {"inputOutputs": [{"input": "image.raw", "output": "scores.raw"}], "dataSize": 4}
    several = {"inputOutputs": [{"inputs": ["image.raw"], "outputs": ["scores.raw"]}]}
    dataset = {"inputPath": "photos", "groundTruth": "truth", "labels": "labels"}
    entries = [
        sequences | {"inputSize": [1, 4, 4, 3], "baselineSec": 0.1},
        several | {"evaluator": {"className": "PhoneErrorRate"}},
        {"modelFile": "speech", "inputOutputs": [{"input": "speech.raw", "output": "speech.raw"}]}
        | {"evaluator": {"className": "MelCepLogF0", "outputMeanStdDev": "speech.raw"}},
        {"dataset": dataset | {"preprocessor": "Inception"}, "inputScale": 0.5, "inputZeroPoint": 1}
        | {"evaluator": {"className": "TopK", "expectedTop1": 0.5}},
    ]
    return [json.dumps({"models": [{"name": "classifier"} | e]}).encode() for e in entries]


def assets():
    models = {
        "classifier": classifier(),
        "float32": echo("float32", [2, 3], signature=[-1, -1]),
        "qint8": echo("qint8", [2, 3], Quant([0.5, 0.25], [1, 2])),
        "int4": echo("int4", [2, 3]),
        **{
            type: echo(type, [2, 3]) for type in ("int64", "bool", "float16", "complex64", "string")
        },
        "planar": echo("qint8", [1, 3, 6, 5]),
        "gray": echo("uint8", [1, 6, 5]),
        "speech": echo("float32", [1, 196]),
        "mono": echo("float32", [1, 24]),
        "stereo": echo("int16", [16, 2]),
    }
    return {f"{name}.tflite": model.build() for name, model in models.items()} | {
        "image.png": picture("RGB", "PNG"),
        "image.raw": bytes(4 * 48 * 2),
        "scores.raw": bytes(4 * 3 * 2),
        "speech.raw": RNG.random(2 * 196, np.float32).tobytes(),
        "sound.wav": sounds()[0],
        "labels": LABELS[0],
        "truth": b"0\n2\n",
        **{f"photos/a-{number}.jpg": picture("RGB", "JPEG") for number in (1, 2)},
    }


def cases():
    """The name of the file that is fuzzed, a command line that reads it, and its seeds."""
    for type in "float32", "int64", "bool", "float16", "complex64":
        yield "in", f"run @{type}.tflite -i @in", arrays(type) + TEXTS
    yield "in", "run @qint8.tflite -i @in --real-input --json", arrays("float64") + TEXTS
    yield "in", "run @int4.tflite -i @in", arrays("int8") + TEXTS
    yield "in", "run @string.tflite -i @in --json", [*arrays("U3"), *arrays("S3"), b"a\n" * 6]
    yield "in", "run @float32.tflite -i @in --input-format=raw", arrays("float32")[-1:]
    for model in "classifier", "planar", "gray":
        yield "in", f"run @{model}.tflite -i @in --crop=0.8 --pixels=0..1", pictures()
    for model in "mono", "stereo":
        yield "in", f"run @{model}.tflite -i @in --sample-rate=16000", sounds()
    labelled = "run @classifier.tflite -i @image.png --pixels=0..1 --labels"
    yield "in", f"{labelled} @in", [*LABELS, b'{"0": "a", "1": "b", "2": "c"}', b"[a, b, c]"]
    yield "in.csv", f"{labelled} @in.csv", [b'id;name\n0;a\n1;"b;""c"""\n2;d\n']
    vocabularies = [b"<UNKNOWN> 2\nab 3\n", b"[CLS]\n[SEP]\n[UNK]\na\n##b\n"]
    yield "in", "run @int64.tflite --text ab --vocabulary @in", vocabularies

    for flags in "--nodes", "--json", "--dot=-", "--dot=- --optimised":
        yield "model", f"info @model {flags}", untrusted_models()
    for flags in "--json", "--draw @drawn.png":
        yield "model", f"run @model -i @image.png --pixels=0..1 {flags}", untrusted_models()
    listener = with_metadata(echo("float32", [1, 20]), [metadata.sound(8000, 2)])
    yield "model", "run @model -i @sound.wav", [listener]

    yield "in.json", "eval @in.json", model_lists()
    truths = [b"0\n2\n", b"a-1.jpg cat\r\na-2.jpg,emu\n"]
    yield (
        "in.list",
        "eval @classifier.tflite --images @photos --truth @in.list --labels @labels --std=255",
        truths,
    )
    yield "in", "eval @float32.tflite -i @scores.raw -e @in", arrays("float32") + TEXTS
    for type in "float32", "qint8", "int64":
        yield "in", f"armnn @{type}.tflite @in", [b"t0: 1.5 2 -3 4e1 5 6 \n", *TEXTS]


def main(directory):
    files, script = {f"assets/{name}": content for name, content in assets().items()}, ""
    for number, (name, line, seeds) in enumerate(cases()):
        script += f"@{name} {line} {LIMITS}\n"
        files |= {f"files/{number}-{i}": bytes([number]) + seed for i, seed in enumerate(seeds)}
    for name, content in (files | {"assets/commands": script.encode()}).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
