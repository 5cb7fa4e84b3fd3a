"""Build the full-size benchmark models: zoo.py FOLDER [NAME ...]

The architectures are the standard ones; the weights are seeded random numbers, with batch-norm
statistics fitted so that activations keep a trained network's range. They serve for speed, memory
and agreement between engines, not for task accuracy. It needs zoo-requirements.txt.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow import keras
from tensorflow.keras import applications, layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def classifier(factory: Callable[..., keras.Model], **extra: object) -> Callable[[], keras.Model]:
    return lambda: factory(
        input_shape=(224, 224, 3), weights=None, classifier_activation=None, **extra
    )


def encoder() -> keras.Model:
    """A transformer encoder of MiniLM-L6's size, on 128 embedded tokens."""
    x = tokens = keras.Input((128, 384))
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, 32)(x, x))
        hidden = layers.Dense(1536, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(384)(hidden))
    return keras.Model(tokens, x)


def unet() -> keras.Model:
    def block(x: keras.KerasTensor, width: int) -> keras.KerasTensor:
        for _ in range(2):
            x = layers.Conv2D(width, 3, padding="same")(x)
            x = layers.ReLU()(layers.BatchNormalization()(x))
        return x

    x = image = keras.Input((128, 128, 3))
    skips = []
    for width in (16, 32, 64):
        skips.append(block(x, width))
        x = layers.MaxPool2D()(skips[-1])
    x = block(x, 128)
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 3, strides=2, padding="same")(x)
        x = block(layers.Concatenate()([x, skip]), skip.shape[-1])
    return keras.Model(image, layers.Conv2D(4, 1)(x))


def video() -> keras.Model:
    x = clip = keras.Input((8, 56, 56, 3))
    for width, stride in ((16, 1), (32, 2), (64, 2), (64, 1)):
        x = layers.Conv3D(width, 3, strides=stride, padding="same", activation="relu")(x)
    return keras.Model(clip, layers.Dense(50)(layers.GlobalAveragePooling3D()(x)))


ZOO: dict[str, tuple[Callable[[], keras.Model], tuple[str, ...]]] = {
    "mobilenet_v1": (classifier(applications.MobileNet), ("f32", "int8")),
    "mobilenet_v2": (classifier(applications.MobileNetV2), ("f32", "int8")),
    "mobilenet_v3_small": (
        classifier(applications.MobileNetV3Small, include_preprocessing=False),
        ("f32", "int8"),
    ),
    "efficientnet_b0": (classifier(applications.EfficientNetB0), ("f32", "int8")),
    "resnet50": (classifier(applications.ResNet50), ("f32", "int8")),
    "unet": (unet, ("f32", "int8")),
    "encoder": (encoder, ("f32", "dynamic")),
    "video": (video, ("f32",)),
}


def samples(model: keras.Model, count: int) -> NDArray[np.float32]:
    shape = (count, *model.input_shape[1:])
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def fit_batch_norm(model: keras.Model) -> None:
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(layer.gamma * 0.5)
            layer.beta.assign(keras.random.uniform(layer.beta.shape, 0.0, 0.5))
    model(samples(model, 4), training=True)


def convert(model: keras.Model, precision: str) -> bytes:
    def calibration() -> Iterator[list[NDArray[np.float32]]]:
        return ([sample[None]] for sample in samples(model, 4))

    spec = tf.TensorSpec((1, *model.input_shape[1:]), name="input")
    traced = tf.function(lambda x: model(x, training=False)).get_concrete_function(spec)
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [convert_variables_to_constants_v2(traced)]
    )
    if precision != "f32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "int8":
        converter.representative_dataset = calibration
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(ZOO))
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in ZOO]:
        parser.error(f"there is no model {unknown[0]}; choose from {', '.join(ZOO)}")

    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.names or ZOO:
        build, precisions = ZOO[name]
        keras.utils.set_random_seed(1)
        model = build()
        fit_batch_norm(model)
        for precision in precisions:
            path = args.folder / f"{name}_{precision}.tflite"
            print(path, path.write_bytes(convert(model, precision)), flush=True)


if __name__ == "__main__":
    main()
