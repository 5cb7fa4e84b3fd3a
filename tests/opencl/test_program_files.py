"""The folder of compiled programs."""

import os

import pytest

from support.layers import Network
from support.opencl import DRIVER, NAME, like_cpu, on_device


def layer():
    n = Network("float32")
    n.conv(n.start(1, 4, 4, 4), 4)
    return n


def compilations(relay, folder):
    """How many programs a new network builds from source. Its results must be right."""
    relay.calls.clear()
    like_cpu(layer(), cache_directory=folder)
    return relay.count("clCreateProgramWithSource")


def test_a_program_is_compiled_once(relay, tmp_path):
    assert [compilations(relay, tmp_path) for _ in range(2)] == [1, 0]
    assert len(os.listdir(tmp_path)) == 1


def test_without_a_folder_nothing_is_kept(relay, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [compilations(relay, None) for _ in range(2)] == [1, 1]
    assert not os.listdir(tmp_path)


DAMAGE = {
    "empty": lambda content: b"",
    "only the digest": lambda content: content[:8],
    "cut short": lambda content: content[: len(content) // 2],
    "longer": lambda content: content + b"\0",
    "one bit": lambda content: content[:-99] + bytes([content[-99] ^ 1]) + content[-98:],
    "another digest": lambda content: bytes(8) + content[8:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_never_reaches_the_driver(relay, tmp_path, damage):
    compilations(relay, tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert compilations(relay, tmp_path) == 1
    assert relay.count("clCreateProgramWithBinary") == 0
    assert compilations(relay, tmp_path) == 0


def test_another_programs_file_is_stale(relay, tmp_path):
    n = Network("float32")
    n.depthwise(n.start(1, 4, 4, 4))
    like_cpu(n, cache_directory=tmp_path)
    (other,) = tmp_path.iterdir()
    compilations(relay, tmp_path)
    (own,) = set(tmp_path.iterdir()) - {other}
    own.write_bytes(other.read_bytes())
    assert [compilations(relay, tmp_path) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(("fact", "files"), [(DRIVER, 1), (NAME, 2)])
def test_a_new_driver_replaces_a_file_and_a_new_device_adds_one(relay, tmp_path, fact, files):
    compilations(relay, tmp_path)
    relay.facts[fact] = b"another"
    assert [compilations(relay, tmp_path) for _ in range(2)] == [1, 0]
    assert len(os.listdir(tmp_path)) == files


def test_a_file_that_cannot_be_replaced_only_costs_time(relay, tmp_path):
    compilations(relay, tmp_path)
    (file,) = tmp_path.iterdir()
    file.unlink()
    file.mkdir()
    assert compilations(relay, tmp_path) == 1
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("file", "Not a dir")])
def test_the_folder_must_exist(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(RuntimeError, match=f"cannot keep programs in .*{name}: {cause}"):
        on_device(layer().build(), cache_directory=tmp_path / name).allocate_tensors()
