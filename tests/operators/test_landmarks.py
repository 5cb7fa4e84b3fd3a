"""MediaPipe's operators that crop around landmarks and map results back, against NumPy."""

import numpy as np
from flatbuffers import flexbuffers

from support.builder import Model
from support.cases import Check, assert_refused, generates


def affine(m):
    def values():
        matrix = np.eye(4)
        matrix[:2, [0, 1, 3]] += m.rng.normal(0, [0.3, 0.3, 1], [2, 3])
        return matrix

    return m.input("float32", [1, 4, 4], values=values)


def crop_options(subset, **settings):
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.TypedVectorFromElements("subset_idxs", subset)
        for name, value in settings.items():
            builder.Add(name, value)
    return builder.Finish()


@generates("Landmarks2TransformMatrix", variants=["float32"])
def test_crop_matrix(m, op, type):
    subset, target = m.rng.permutation(9)[:6].tolist(), m.choice(0.0, 0.5)
    width, height = m.integer(1, 20), m.integer(1, 20)
    sizes = {"output_width": width, "output_height": height, "scale_x": 1.5, "scale_y": 1.25}
    turn = {"left_rotation_idx": 2, "right_rotation_idx": 7, "target_rotation_radians": target}
    m.op(
        op, [m.input(type, [1, 9, 3])], m.tensor(type), custom=crop_options(subset, **sizes, **turn)
    )

    def expected(landmarks):
        points = landmarks[0] @ [1, 1j, 0]
        rotation = np.exp(1j * (np.angle(points[7] - points[2]) - target))
        upright = points[subset] / rotation
        parts = np.stack([upright.real, upright.imag])
        size = np.ptp(parts, axis=1) * [1.5, 1.25]
        corner = (parts.min(1) + parts.max(1) - size) / 2 @ [1, 1j]
        columns = np.array([size[0] / width, 1j * size[1] / height, 0, corner]) * rotation
        return [np.float32([[columns.real, columns.imag, *np.eye(4)[2:]]])]

    return Check(expected=expected)


@generates("TransformLandmarks", variants=["float32"])
def test_transform_landmarks(m, op, type):
    points = m.input(type, [1, m.integer(1, 9), m.integer(2, 3)])
    m.op(op, [points, affine(m)], m.tensor(type), custom=b"")

    def expected(points, matrix):
        moved = points[..., :2] @ matrix[0, :2, :2].T + matrix[0, :2, 3]
        return [np.concatenate([moved, points[..., 2:]], -1)]

    return Check(expected=expected)


@generates("TransformTensorBilinear", variants=["float32"])
def test_crop(m, op, type):
    height, width = m.integer(1, 6), m.integer(1, 6)
    image = m.input(type, [1, m.integer(2, 7), m.integer(2, 7), m.integer(1, 5)])
    custom = flexbuffers.Dumps({"output_height": height, "output_width": width})
    m.op(op, [image, affine(m)], m.tensor(type), custom=custom)

    def tents(places, extent):
        inside = (places >= 0) & (places <= extent - 1)
        return np.maximum(1 - abs(places[..., None] - np.arange(extent)), 0) * inside[..., None]

    def expected(image, matrix):
        y, x = np.indices([height, width]) + 0.5
        across, down = (row[0] * x + row[1] * y + row[3] - 0.5 for row in matrix[0, :2])
        weights = tents(down, image.shape[1]), tents(across, image.shape[2])
        return [np.float32(np.einsum("yxi,yxj,bijc->byxc", *weights, image))]

    return Check(expected=expected)


def test_a_landmark_that_is_not_there_is_refused():
    m, custom = Model(), crop_options([0, 9], output_width=4, output_height=4)
    x = m.input("float32", [1, 9, 3])
    m.op("Landmarks2TransformMatrix", [x], m.tensor("float32"), custom=custom)
    assert_refused(m, "name landmark 9")
