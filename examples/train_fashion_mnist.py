"""Trains fashion_mnist_int8.tflite and draws t_shirt.png, both beside this script.

Needs tensorflow-cpu 2.19 and Debian's dataset-fashion-mnist, and takes about two minutes.
"""

import gzip
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

import tflite_metadata

HERE = Path(__file__).parent
DATA = Path("/usr/share/datasets/fashion-mnist")
LABELS = [
    "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
    "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
]  # fmt: skip
TRAINING_SECONDS = 110
BATCH = 64


def read(name: str, header_size: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=header_size)


def build() -> Any:
    layers = tf.keras.layers
    return tf.keras.Sequential(
        [
            layers.Input((28, 28, 1), name="image"),
            layers.Conv2D(16, 3, strides=2, padding="same", activation="relu"),
            layers.DepthwiseConv2D(3, padding="same", activation="relu"),
            layers.Conv2D(32, 1, activation="relu"),
            layers.MaxPooling2D(),
            layers.Reshape((7 * 7 * 32,)),
            layers.Dense(len(LABELS), activation="softmax"),
        ]
    )


def train(model: Any, images: NDArray[np.float32], classes: NDArray[np.uint8]) -> None:
    """The learning rate falls with the clock, so that training ends well on any machine."""
    model.compile("adam", "sparse_categorical_crossentropy", steps_per_execution=20)
    rng, start, seen = np.random.default_rng(0), time.monotonic(), 0
    while (left := 1 - (time.monotonic() - start) / TRAINING_SECONDS) > 0:
        model.optimizer.learning_rate = 0.008 * left
        chosen = rng.choice(len(images), 100 * BATCH, replace=False)
        model.fit(images[chosen], classes[chosen], batch_size=BATCH, verbose=0)
        seen += len(chosen)
    print(f"trained for {seen / len(images):.1f} epochs")


def quantize(model: Any, images: NDArray[np.float32]) -> bytes:
    def samples() -> Iterator[list[NDArray[np.float32]]]:
        return ([image[None]] for image in images[:500])

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = samples
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def add_metadata(content: bytes) -> bytes:
    model = flatbuffer_utils.convert_bytearray_to_object(content)
    entry, buffer = schema.MetadataT(), schema.BufferT()
    entry.name, entry.buffer = "TFLITE_METADATA", len(model.buffers)
    buffer.data = np.frombuffer(tflite_metadata.describe([0], [255]), np.uint8)
    model.metadata.append(entry)
    model.buffers.append(buffer)
    content = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
    return tflite_metadata.append_labels(content, LABELS)


def draw_t_shirt(size: int = 112) -> NDArray[np.uint8]:
    """Light on black, as the data set's pictures are."""
    y, x = np.mgrid[0 : 1 : size * 1j, -0.5 : 0.5 : size * 1j]
    x = np.abs(x)
    body = (x < 0.26) & (y < 0.98)
    sleeves = (y < 0.5 - 0.3 * x) & (x < 0.33 + 0.28 * y)
    below_shoulders = y > np.maximum(0.02, 0.35 * x - 0.02)
    collar = np.hypot(x, y + 0.02) < 0.12
    shirt = (body | sleeves) & below_shoulders & ~collar
    return np.asarray(shirt * (215 - 70 * x), np.uint8)


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.keras.utils.set_random_seed(0)
    pixels = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)
    images = np.asarray(pixels, np.float32) / np.float32(255)
    model = build()
    train(model, images, read("train-labels-idx1-ubyte.gz", 8))
    (HERE / "fashion_mnist_int8.tflite").write_bytes(add_metadata(quantize(model, images)))
    (HERE / "t_shirt.png").write_bytes(tf.io.encode_png(draw_t_shirt()[..., None]).numpy())


if __name__ == "__main__":
    main()
