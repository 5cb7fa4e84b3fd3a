"""Scores the Fashion-MNIST test set on a local Dask cluster: score_with_dask.py [FOLDER]

Needs `pip install "dask[distributed]"`, and the data from Debian's dataset-fashion-mnist.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from dask.distributed import Client
from numpy.typing import NDArray

import twite

MODEL = Path(__file__).with_name("fashion_mnist_int8.tflite")
BATCH = 250


def read(path: Path, header_size: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_size)


def classify(pictures: NDArray[np.uint8], model: twite.Model) -> NDArray[np.intp]:
    return np.asarray(model(pictures / 255).argmax(axis=1))


def main(folder: str = "/usr/share/datasets/fashion-mnist") -> None:
    pictures = read(Path(folder, "t10k-images-idx3-ubyte.gz"), 16).reshape(-1, 28, 28, 1)
    labels = read(Path(folder, "t10k-labels-idx1-ubyte.gz"), 8)
    with Client(n_workers=2, threads_per_worker=2, dashboard_address=None) as client:  # type: ignore[no-untyped-call]
        # Each worker unpickles the model once, and its threads share the weights.
        model = client.scatter(twite.load(MODEL, real=True), broadcast=True)
        batches = client.scatter([pictures[i : i + BATCH] for i in range(0, len(pictures), BATCH)])
        classes = np.concatenate(client.gather(client.map(classify, batches, model=model)))
    print(f"{np.mean(classes == labels):.2%} of {len(labels)} pictures are classified correctly")


if __name__ == "__main__":
    main(*sys.argv[1:])
