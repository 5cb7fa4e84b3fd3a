"""Real models through the delegate."""

import numpy as np
import pytest

from models.test_real_models import answers
from support.command import needs_shared
from support.delegate import left_to_litert, on_delegate
from support.engines import SHARED, on_twite

pytestmark = needs_shared
STREAMING = {"ASSIGN_VARIABLE", "CALL_ONCE", "READ_VARIABLE", "VAR_HANDLE"}


@pytest.mark.parametrize(
    "name, left",
    [
        ("dtln_2_dynrange", set()),
        ("features/gather_string", set()),
        ("features/svdf_keyword_scrambled", set()),
        ("kws_ds_cnn_s_int16x8", set()),
        ("mnist_lstm_f32", set()),
        ("mp_face_detection_full_sparse", set()),
        ("mp_hair_segmentation_f32", set()),
        ("mp_selfie_segmentation_f16", set()),
        ("mww_v2_okay_nabu_int8", STREAMING),
        ("ssd_mobilenet_v1_coco_uint8", set()),
    ],
)
def test_gives_the_results_of_the_file(name, left):
    content = (SHARED / "models" / f"{name}.tflite").read_bytes()
    interpreter = on_delegate(content)
    assert set(left_to_litert(interpreter)) == left
    for got, wanted in zip(answers(interpreter), answers(on_twite(content)), strict=True):
        np.testing.assert_array_equal(got, wanted)
