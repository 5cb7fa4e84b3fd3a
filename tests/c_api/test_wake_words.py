"""Two packages that others wrote, on twite's libtensorflowlite_c.so and on the one they ship."""

import shutil

import numpy as np
import pytest

from support.engines import HAS_AVX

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
    elif HAS_AVX:
        assert found == expected
