"""Two packages that others wrote, on twite's libtensorflowlite_c.so and on the one they ship."""

import shutil

import numpy as np
import pytest

wake_words = pytest.importorskip("wake_words", reason="needs the two packages")
pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")

# The quantized models carry each layer's rounding from frame to frame, so LiteRT's own reference
# kernels are up to 27 steps of 256 from the shipped library's.
TOLERANCES = {"pymicro-wakeword": 27 / 256, "pyopen-wakeword": 1e-3}


def listen(package, word, library, clips):
    """The scores of each clip, and the threshold."""
    listeners = [wake_words.Listener(package, word, library) for _ in clips]
    return [list(each.scores(clip)) for each, clip in zip(listeners, clips)], listeners[0].threshold


@pytest.mark.parametrize(
    ("package", "word"),
    [
        ("pymicro-wakeword", "alexa"),
        ("pymicro-wakeword", "okay_nabu"),
        ("pymicro-wakeword", "hey_mycroft"),
        ("pyopen-wakeword", "alexa"),
        ("pyopen-wakeword", "hey_jarvis"),
    ],
)
def test_it_hears_its_word_and_no_other_with_the_same_scores(package, word):
    clips = [wake_words.speak(text) for text in (word.replace("_", " "), wake_words.OTHER_SPEECH)]
    (expected, _), (found, threshold) = (
        wake_words.in_fresh_process(listen, package, word, library, clips)
        for library in (None, wake_words.LIBRARY)
    )
    assert max(found[0]) > threshold > 10 * max(found[1])
    for ours, theirs in zip(found, expected):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=TOLERANCES[package])
