import numpy as np
import pytest
from flatbuffers import flexbuffers

from support.builder import Model
from support.cases import Check, assert_close, assert_refused, generates, verify
from support.engines import on_twite, results


def rfft(m, shape, lengths):
    inputs = [m.input("float32", shape), m.parameter("int32", lengths)]
    m.op("RFFT2D", inputs, m.tensor("complex64"))


@generates("RFFT2D", variants=["float32"])
def test_rfft(m, op, type):
    lengths = [m.choice(1, 1, 2, 4, 8, 32), 2 ** m.integer(1, 9)]
    rfft(m, m.shape(0, 2, 3) + [m.choice(n, m.integer(1, 2 * n)) for n in lengths], lengths)
    return Check(tolerance=1e-6)


@pytest.mark.parametrize("lengths", [(1, 1), (4, 1), (1, 2), (2, 4), (16, 8), (1, 1024)])
@pytest.mark.parametrize("shape", [(2, 3, 5), (0, 3, 5)])
def test_rfft_matches_numpy(shape, lengths):
    m = Model()
    rfft(m, shape, lengths)
    verify(m, Check(expected=lambda x, *_: [np.fft.rfft2(x, lengths).astype(np.complex64)]))


@pytest.mark.parametrize("lengths", [(1, 6), (3, 5)])
def test_rfft_of_another_length(lengths):
    m = Model()
    rfft(m, [2, 4], lengths)
    verify(m, Check(expected=lambda x, *_: [np.fft.rfft2(x, lengths).astype(np.complex64)]))


@pytest.mark.parametrize("lengths", [(0, 4), (4, -(2**31))])
def test_rfft_of_no_length_is_refused(lengths):
    m = Model()
    rfft(m, [2, 4], lengths)
    assert_refused(m, "it cannot have the length")


def spectrogram(m, shape, **settings):
    inputs, custom = [m.input("float32", shape)], flexbuffers.Dumps(settings)
    m.op("AudioSpectrogram", inputs, m.tensor("float32"), custom=custom)


@generates("AudioSpectrogram", variants=["float32"])
def test_spectrogram(m, op, type):
    window = m.choice(2, 3, 8, 25, 64, 400)
    shape = [m.integer(window - 1, 4 * window), m.integer(1, 3)]
    stride, squared = m.integer(1, window + 2), m.choice(True, False)
    spectrogram(m, shape, window_size=window, stride=stride, magnitude_squared=squared)


@pytest.mark.parametrize(("window", "stride"), [(1, 1), (4, 0)])
def test_bad_spectrogram_is_refused(window, stride):
    m = Model()
    spectrogram(m, [8, 1], window_size=window, stride=stride)
    assert_refused(m, "must be at least 2 and 1")


def mfcc(m, shape, rate=16000, low=20.0, high=4000.0, filters=10, coefficients=5):
    settings = {
        "lower_frequency_limit": low,
        "upper_frequency_limit": high,
        "filterbank_channel_count": filters,
        "dct_coefficient_count": coefficients,
    }
    power = m.input("float32", shape, values=lambda: m.values("float32", shape) ** 2)
    inputs = [power, m.parameter("int32", [rate])]
    m.op("Mfcc", inputs, m.tensor("float32"), custom=flexbuffers.Dumps(settings))


@generates("Mfcc", variants=["float32"])
def test_mfcc(m, op, type):
    shape, rate = [*m.shape(2, 2, 3), m.choice(2, 17, 257, 513)], m.choice(8000, 16000, 22050)
    low, high, filters = m.choice(0, 20.0, 125.7), m.choice(3800.5, rate // 2), m.integer(1, 40)
    mfcc(m, shape, rate, low, high, filters, m.integer(1, filters))


def test_mfcc_takes_bins_above_the_nyquist_frequency_as_silent():
    short, long = Model(), Model()
    mfcc(short, [1, 2, 33], rate=4000)
    mfcc(long, [1, 2, 65], rate=8000)
    long.feeds[0] = [np.pad(x, [(0, 0), (0, 0), (0, 32)]) for x in short.feeds[0]]
    verify(long)
    assert_close(*(results(on_twite(m.build()), m.feeds) for m in (short, long)))


@pytest.mark.parametrize(
    ("bins", "settings", "message"),
    [
        (1, {}, "at least 2 bins"),
        (9, {"rate": 0}, "sample rate"),
        (9, {"low": 5000.0}, "not a range"),
        (9, {"coefficients": 11}, "dct_coefficient_count is 11"),
    ],
)
def test_bad_mfcc_is_refused(bins, settings, message):
    m = Model()
    mfcc(m, [1, 1, bins], **settings)
    assert_refused(m, message)
