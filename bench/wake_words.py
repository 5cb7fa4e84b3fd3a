"""Times two wake-word packages on the libtensorflowlite_c.so that they ship, and on twite's.

It needs espeak-ng, which speaks the words.
"""

import argparse
import io
import subprocess
import time
import wave
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pymicro_wakeword as micro
import pyopen_wakeword as openww
from processes import in_fresh_process

LIBRARY = Path(__file__).parents[1] / "build/libtensorflowlite_c.so"
RATE = 16000
CHUNK_BYTES = 2 * 1280
PACKAGES = ("pymicro-wakeword", "pyopen-wakeword")
OTHER_SPEECH = "The quick brown fox jumps over the lazy dog. What is the weather like today?"


def speak(text: str, voice: str = "en-us") -> bytes:
    """16-bit samples at 16 kHz, with a second of silence on either side."""
    spoken = subprocess.check_output(["espeak-ng", "--stdout", "-s", "150", "-v", voice, text])
    with wave.open(io.BytesIO(spoken)) as file:
        rate, samples = file.getframerate(), np.frombuffer(file.readframes(-1), np.int16)
    ratio = RATE / rate
    resampled = np.fft.irfft(np.fft.rfft(samples), round(len(samples) * ratio)) * ratio
    return np.pad(resampled.clip(-32768, 32767), RATE).astype(np.int16).tobytes()


class Listener:
    """One package's pipeline from samples to scores. No library means the package's own."""

    def __init__(self, package: str, word: str, library: Path | None) -> None:
        self.features: Any
        self.model: Any
        self.score: Callable[[Any], Any]
        if package == "pymicro-wakeword":
            self.features = micro.MicroWakeWordFeatures()
            self.model = micro.MicroWakeWord.from_builtin(
                micro.Model(word), libtensorflowlite_c_path=library
            )
            self.score = lambda features: [self.model.process_streaming_prob(features)]
            self.threshold: float = self.model.probability_cutoff
        else:
            self.features = openww.OpenWakeWordFeatures.from_builtin(
                libtensorflowlite_c_path=library
            )
            self.model = openww.OpenWakeWord.from_builtin(
                openww.Model(word), libtensorflowlite_c_path=library
            )
            self.score = self.model.process_streaming
            self.threshold = 0.5

    def scores(self, audio: bytes) -> Iterator[float]:
        for start in range(0, len(audio), CHUNK_BYTES):
            for features in self.features.process_streaming(audio[start : start + CHUNK_BYTES]):
                yield from self.score(features)


@dataclass(frozen=True)
class Cost:
    """Milliseconds for each second of audio."""

    whole: float
    invoking: float


def measure(package: str, library: Path | None, audio: bytes, rounds: int) -> Cost:
    listener = Listener(package, "alexa", library)
    spent = [0.0]

    def timed(invoke: Callable[[int], int]) -> Callable[[int], int]:
        def call(interpreter: int) -> int:
            start = time.perf_counter()
            status = invoke(interpreter)
            spent[0] += time.perf_counter() - start
            return status

        return call

    for part in (listener.features, listener.model):
        if hasattr(part, "lib"):
            part.lib.TfLiteInterpreterInvoke = timed(part.lib.TfLiteInterpreterInvoke)
    list(listener.scores(audio))  # pyopen-wakeword starts with eight seconds of its own
    costs = []
    for _ in range(rounds):
        spent[0], start = 0.0, time.perf_counter()
        list(listener.scores(audio))
        costs.append((time.perf_counter() - start, spent[0]))
    whole, invoking = np.min(costs, axis=0) * 1000 / (len(audio) / 2 / RATE)
    return Cost(whole, invoking)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=LIBRARY)
    parser.add_argument("--rounds", type=int, default=20, help="the best of which counts")
    arguments = parser.parse_args()
    audio = speak(f"{OTHER_SPEECH} Alexa.")
    print("Milliseconds for each second of audio\n")
    print("| Package | Part | Its own library | twite | Speed-up |\n|---|---|---:|---:|---:|")
    for package in PACKAGES:
        # The two libraries export the same names, so each gets a process.
        own, ours = (
            in_fresh_process(measure, package, library, audio, arguments.rounds)
            for library in (None, arguments.library)
        )
        for part, a, b in (
            ("Invoking", own.invoking, ours.invoking),
            ("Everything", own.whole, ours.whole),
        ):
            print(f"| {package} | {part} | {a:.3f} | {b:.3f} | {a / b:.2f}x |")


if __name__ == "__main__":
    main()
