"""Packs twite's stand-ins for LiteRT's Python packages as wheels: stand_in_wheels.py FOLDER

They do not list twite as a requirement, so that pip never fetches another project of that name.
"""

import sys
from pathlib import Path

from wheel.wheelfile import WheelFile

STAND_INS = Path(__file__).parents[1] / "python/twite/_stand_ins"
WHEEL = "Wheel-Version: 1.0\nGenerator: twite\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # They are kept as .egg-info, since the build of twite's own wheel drops every .dist-info.
    for metadata in STAND_INS.glob("*.egg-info"):
        package = STAND_INS / metadata.name.split("-")[0]
        with WheelFile(folder / f"{metadata.stem}-py3-none-any.whl", "w") as wheel:
            for path in sorted(package.glob("*.py")):
                wheel.write(str(path), str(path.relative_to(STAND_INS)))
            wheel.write(str(metadata / "PKG-INFO"), f"{metadata.stem}.dist-info/METADATA")
            wheel.writestr(f"{metadata.stem}.dist-info/WHEEL", WHEEL)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
