"""Installs twite in each way that users do, outside the checkout, and runs a model with each.

It takes minutes and build/, so it has its own target: `make test-packages`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, load_delegate
from PIL import Image

import twite
from support.command import ranking
from support.engines import ROOT

BUILD = ROOT / "build"
EXAMPLES = ROOT / "examples"
MODEL = EXAMPLES / "fashion_mnist_int8.tflite"
PICTURE = np.array(Image.open(EXAMPLES / "t_shirt.png").resize((28, 28)))
T_SHIRT = 0
FOREIGN_NAMES = ["*tensorflow*", "tflite", "*armnn*", "ExecuteNetwork", "benchmark_model"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("packages")


@pytest.fixture(scope="module")
def run(home):
    """Runs a command where it cannot find the checkout's build, and gives its output."""
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "TWITE_LIBRARY")}
    # Both wheels cost one build, since each is two folders below its sources. What is tested is the
    # packaging, so they are not optimised.
    clean |= {
        "CC": clean.get("CC", "cc"),
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": clean.get("CCACHE_DIR", str(home / "ccache")),
        "CCACHE_BASEDIR": str(home),
        "SKBUILD_BUILD_DIR": "build/wheel",
        "SKBUILD_CMAKE_BUILD_TYPE": "Debug",
        "SKBUILD_CMAKE_DEFINE": "CMAKE_C_FLAGS_DEBUG=-g0",
        "TMPDIR": str(home),
    }

    def run(*command, input=b"", status=0, **variables):
        environment = clean | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(
            list(map(str, command)), cwd=home, env=environment, input=input, capture_output=True
        )
        assert done.returncode == status, (done.stdout + done.stderr).decode()
        return (done.stderr if status else done.stdout).decode()

    return run


def assert_classifies(run, program, **variables):
    printed = run(program, MODEL, input=PICTURE.tobytes(), **variables)
    assert np.argmax([int(line.split()[1]) for line in printed.splitlines()]) == T_SHIRT


def assert_command_classifies(run, command):
    printed = run(command, "run", MODEL, "-i", EXAMPLES / "t_shirt.png")
    assert ranking(printed)[0][1] == T_SHIRT


def assert_delegate_loads(path):
    """LiteRT adds a node for each partition, and XNNPACK has added none before an allocation."""
    interpreter = Interpreter(str(MODEL), experimental_delegates=[load_delegate(str(path))])
    assert interpreter._get_ops_details()[-1]["op_name"] == "DELEGATE"


def foreign_files(prefix):
    return [path for name in FOREIGN_NAMES for path in prefix.rglob(name)]


def copy_consumer(folder):
    shutil.copytree(Path(__file__).parent / "consumer", folder)
    for name in ("classify.c", "classify_tflite.c"):
        shutil.copy(EXAMPLES / name, folder)
    return folder


def library_folder(prefix):
    return next(prefix.rglob("libtwite.so")).parent


# ---- cmake --install ----


@pytest.fixture
def prefix(run, tmp_path):
    """Moved after installing, so that no file may remember where it was put."""
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    return (tmp_path / "first").rename(tmp_path / "prefix")


def test_install_leaves_out_other_projects_names(run, prefix):
    assert not foreign_files(prefix)
    assert [path.name for path in (prefix / "include").iterdir()] == ["twite.h"]
    assert "[libtwite.so.0]" in run("readelf", "-d", library_folder(prefix) / "libtwite.so")
    assert ".TH" in (prefix / "share/man/man1/twite.1").read_text()
    assert_command_classifies(run, prefix / "bin/twite")
    assert_delegate_loads(library_folder(prefix) / "libtwite_delegate.so")


def test_aliases_are_installed_on_request(run, prefix):
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "aliases")
    for name in ("ExecuteNetwork", "benchmark_model"):
        assert (prefix / "bin" / name).resolve() == prefix / "bin/twite"
    run(
        prefix / "bin/benchmark_model",
        f"--graph={MODEL}",
        "--num_runs=1",
        "--min_secs=0",
        "--warmup_min_secs=0",
    )


@pytest.mark.parametrize("linking", [[], ["--static"]], ids=["shared", "static"])
def test_pkg_config(run, prefix, linking):
    libraries = library_folder(prefix)
    found = {"PKG_CONFIG_PATH": libraries / "pkgconfig"}
    assert run("pkg-config", "--modversion", "twite", **found).strip() == twite.__version__
    flags = run("pkg-config", "--cflags", "--libs", *linking, "twite", **found).split()
    run("cc", *linking, EXAMPLES / "classify.c", *flags, "-o", prefix / "classify")
    assert_classifies(run, prefix / "classify", LD_LIBRARY_PATH="" if linking else libraries)


def test_the_manual_can_be_followed_with_any_prefix(run, tmp_path):
    page = (ROOT / "docs/installing.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S))
    for name, target in ("build", BUILD), ("examples", EXAMPLES):
        (tmp_path / name).symlink_to(target)
    printed = run("sh", "-ec", f'cd "$0"\n{script}', tmp_path, HOME=tmp_path / "my home")
    assert "T-shirt" in printed
    assert_classifies(run, tmp_path / "classify")


def test_find_package(run, prefix, tmp_path):
    build = copy_consumer(tmp_path / "consumer") / "build"
    configure = ["cmake", "-S", build.parent, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"]
    run(*configure)
    assert "tflite is not installed" in run(*configure, "-DCOMPONENTS=tflite", status=1)
    for folder in ("tensorflow/lite/core/c", "tflite"):  # as TensorFlow's own headers have them
        (prefix / "include" / folder).mkdir(parents=True)
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "tflite")
    assert (prefix / "include/tflite/core/c/common.h").exists()
    run(*configure)
    run("cmake", "--build", build)
    for program in ("with_shared", "with_static", "with_tflite"):
        assert_classifies(run, build / program)


def test_armnn_stands_beside_the_real_one(run, prefix, tmp_path):
    before = set(prefix.rglob("*"))
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "armnn")
    added = [path.relative_to(prefix) for path in set(prefix.rglob("*")) - before]
    assert added and all("twite" in str(path) for path in added)

    libraries = library_folder(prefix)
    root, source = libraries / "twite/armnn", tmp_path / "names.cpp"
    source.write_text(
        "#include <armnnTfLiteParser/ITfLiteParser.hpp>\n"
        "int main(int, char **words) {\n"
        "  auto parser = armnnTfLiteParser::ITfLiteParser::Create();\n"
        "  parser->CreateNetworkFromBinaryFile(words[1]);\n"
        "  return parser->GetSubgraphCount() + 6;\n"
        "}\n"
    )
    flags = [f"-I{root}/include", f"-L{root}/lib", "-larmnn", "-larmnnTfLiteParser"]
    run("c++", source, *flags, "-o", tmp_path / "by_hand")
    assert "[libarmnn" not in run("readelf", "-d", tmp_path / "by_hand")
    run(tmp_path / "by_hand", MODEL, status=7, LD_LIBRARY_PATH=libraries)

    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        "project(names CXX)\n"
        "find_package(Armnn REQUIRED)\n"
        "add_executable(names names.cpp)\n"
        "target_link_libraries(names Armnn::Armnn Armnn::armnnTfLiteParser)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={root}")
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build/names", MODEL, status=7)


def test_tflite_cpp_stands_beside_the_real_one(run, prefix, tmp_path):
    before = set(prefix.rglob("*"))
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "tflite-cpp")
    added = [path.relative_to(prefix) for path in set(prefix.rglob("*")) - before]
    assert added and all("twite" in str(path) for path in added)

    libraries = library_folder(prefix)
    root, source = libraries / "twite/tflite", tmp_path / "loads.cpp"
    source.write_text(
        "#include <tensorflow/lite/model_builder.h>\n"
        "#include <tflite/core/c/common.h>\n"
        "int main(int, char **words) {\n"
        "  return tflite::FlatBufferModel::BuildFromFile(words[1]) ? 7 : 1;\n"
        "}\n"
    )
    flags = [f"-I{root}/include", f"-L{root}/lib", "-ltensorflow-lite"]
    run("c++", source, *flags, "-o", tmp_path / "by_hand")
    assert "[libtensorflow" not in run("readelf", "-d", tmp_path / "by_hand")
    run(tmp_path / "by_hand", MODEL, status=7, LD_LIBRARY_PATH=libraries)

    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        "project(loads CXX)\n"
        "find_package(tensorflow-lite REQUIRED)\n"
        "add_executable(loads loads.cpp)\n"
        "target_link_libraries(loads tensorflow-lite::tensorflow-lite)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={root}")
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build/loads", MODEL, status=7)


# ---- Debian packages ----


def test_debian_packages(run, tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    debs = {path.name.split("_")[0]: path for path in tmp_path.glob("*.deb")}
    components = ["", "-aliases", "-armnn", "-tflite", "-tflite-cpp"]
    assert sorted(debs) == ["twite" + component for component in components]
    assert "libzip" in run("dpkg-deb", "--field", debs["twite"], "Depends")
    run("apt-get", "install", "--simulate", *debs.values())

    # A root of its own spares this machine's packages; apt has vouched for the dependencies.
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = [
        "dpkg",
        f"--root={root}",
        f"--log={tmp_path}/log",
        "--force-depends,not-root,bad-path,script-chrootless",
    ]
    run(*dpkg, "--install", debs["twite"])
    assert not foreign_files(root / "usr")
    assert_command_classifies(run, root / "usr/bin/twite")
    run(*dpkg, "--install", debs["twite-tflite"], debs["twite-aliases"])
    assert (root / "usr/bin/ExecuteNetwork").resolve() == root / "usr/bin/twite"
    libraries = library_folder(root)
    for source, library in (("classify.c", "twite"), ("classify_tflite.c", "tensorflowlite_c")):
        flags = [f"-I{root}/usr/include", f"-L{libraries}", f"-l{library}"]
        run("cc", EXAMPLES / source, *flags, "-o", tmp_path / "classify")
        assert_classifies(run, tmp_path / "classify", LD_LIBRARY_PATH=libraries)
    run(*dpkg, "--purge", *debs)
    assert not (root / "usr").exists()


# ---- From source: the sdist, the wheel that is built from it, and git ----


@pytest.fixture(scope="module")
def dist(run, home):
    run(sys.executable, "-m", "build", ROOT, "--outdir", home / "dist")
    return home / "dist"


@pytest.fixture
def sources(run, dist, home, request):
    (sdist,) = dist.glob("*.tar.gz")
    folder = home / request.node.name
    folder.mkdir()
    run("tar", "-xf", sdist, "-C", folder)
    (sources,) = folder.iterdir()
    return sources


@pytest.fixture(scope="module")
def python(run, home):
    run(sys.executable, "-m", "venv", home / "venv")
    return home / "venv/bin/python"


def assert_pip_installs(run, python, what, scratch):
    run(python, "-m", "pip", "install", what)
    run(python, "-I", ROOT / "scripts/check_install.py")
    delegate = Path(run(python, "-I", "-c", "import twite; print(twite.delegate_path())").strip())
    assert sorted(path.name for path in delegate.parent.glob("*.so*")) == [
        "libtwite.so",
        "libtwite_delegate.so",
    ]
    assert (delegate.parent / "py.typed").exists()
    switched = "import twite.switch, tflite_runtime.interpreter, importlib.metadata as m"
    assert "twite" in run(python, "-I", "-c", f"{switched}; print(m.version('ai-edge-litert'))")
    assert_delegate_loads(shutil.copy(delegate, scratch))  # a loaded path is not read again
    run(python, "-m", "pip", "uninstall", "--yes", "twite")


def test_wheel(run, dist, python, tmp_path):
    (wheel,) = dist.glob("*.whl")
    assert "-py3-none-" in wheel.name
    assert_pip_installs(run, python, wheel, tmp_path)


def test_git_url(run, sources, python, tmp_path):
    git = ["git", "-C", sources, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--message", "Add the sources")
    assert_pip_installs(run, python, f"git+{sources.as_uri()}", tmp_path)


def test_add_subdirectory(run, sources):
    build = copy_consumer(sources / "user") / "build"
    run(
        "cmake",
        "-S",
        build.parent,
        "-B",
        build,
        f"-DSOURCES={sources}",
        "-DCMAKE_BUILD_TYPE=Debug",
        "-DTWITE_ISAS=c",
    )
    run("cmake", "--build", build, "--parallel")
    for program in ("with_shared", "with_static", "with_tflite"):
        assert_classifies(run, build / program)
    run("cmake", "--install", build, "--prefix", sources / "prefix")
    assert not (sources / "prefix").exists(), "twite has added itself to its parent's installation"
