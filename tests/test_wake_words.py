"""Two packages that others wrote, on twite's libtensorflowlite_c.so and on the one they ship."""

import ctypes
import platform
import shutil

import numpy as np
import pytest

from support.engines import on_litert

wake_words = pytest.importorskip("wake_words", reason="needs the two packages")
pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")

QUANTIZED, FLOAT = wake_words.PACKAGES
QUANTIZED_WORDS = ["alexa", "okay_nabu", "hey_mycroft"]


def say(word):
    return wake_words.speak(word.replace("_", " "))


def listen(package, word, library, clips):
    """The scores of each clip, and the threshold."""
    listeners = [wake_words.Listener(package, word, library) for _ in clips]
    return [list(each.scores(clip)) for each, clip in zip(listeners, clips)], listeners[0].threshold


@pytest.mark.parametrize(
    ("package", "word"),
    [*((QUANTIZED, word) for word in QUANTIZED_WORDS), (FLOAT, "alexa"), (FLOAT, "hey_jarvis")],
)
def test_it_hears_its_word_and_no_other_on_both_libraries(package, word):
    clips = [say(word), wake_words.speak(wake_words.OTHER_SPEECH)]
    (expected, _), (found, threshold) = (
        wake_words.in_fresh_process(listen, package, word, library, clips)
        for library in (None, wake_words.LIBRARY)
    )
    for heard, other in (expected, found):
        assert max(heard) > threshold > 10 * max(other)
    if package == FLOAT:
        np.testing.assert_allclose(np.hstack(found), np.hstack(expected), rtol=0, atol=1e-3)


def eavesdrop(word, library, clip):
    """The model, and the bytes that pymicro-wakeword writes to it and reads from it."""
    listener = wake_words.Listener(QUANTIZED, word, library)

    def record(name):
        copy, copied = getattr(listener.model.lib, name), []

        def recorded(tensor, buffer, size):
            assert copy(tensor, buffer, size) == 0
            copied.append(ctypes.string_at(buffer, size))

        setattr(listener.model.lib, name, recorded)
        return copied

    written, read = record("TfLiteTensorCopyFromBuffer"), record("TfLiteTensorCopyToBuffer")
    list(listener.scores(clip))
    return listener.model.tflite_model.read_bytes(), written, read


@pytest.mark.skipif(platform.machine() != "x86_64", reason="LiteRT rounds otherwise elsewhere")
@pytest.mark.parametrize("word", QUANTIZED_WORDS)
@pytest.mark.parametrize(
    ("library", "kernels"), [(wake_words.LIBRARY, "xnnpack"), (None, "plain")], ids=["twite", "own"]
)
def test_each_library_gives_exactly_the_quantized_scores_of_litert(word, library, kernels):
    """So the two differ only as LiteRT does with XNNPACK, its default, and without."""
    content, written, read = wake_words.in_fresh_process(eavesdrop, word, library, say(word))
    litert = on_litert(content, kernels)
    litert.allocate_tensors()
    (source,), (result,) = litert.get_input_details(), litert.get_output_details()
    expected = []
    for frame in written:
        litert.set_tensor(source["index"], np.ndarray(source["shape"], source["dtype"], frame))
        litert.invoke()
        expected.append(litert.get_tensor(result["index"]).tobytes())
    assert read == expected and len(set(read)) > 2
