"""The disk cache. Each kiln.load has a runtime of its own, which shares nothing else with earlier ones."""

import os
import random
import resource
import subprocess

import numpy as np
import pytest

import kiln
from text_models import assert_all_close, normal, parse
from tiny_models import ROOT

W = normal(96, 80)
TEXT = "(float[n, 96] x) => (y) { a = MatMul(x, w) b = Mul(a, scale) y = Reshape(b, shape) }"


def layer(w=W, scale=2.0, shape=(-1, 40)):
    return parse(TEXT, w=w, scale=np.float32(scale), shape=np.int64(shape))


def compiled(device="cpu", w=W, scale=2.0, shape=(-1, 40), rows=(3,)):
    """Checks the results of a fresh load, and gives the number of kernels that it compiled."""
    model = kiln.load(layer(w, scale, shape), device)
    for x in (normal(n, 96) for n in rows):
        assert_all_close(model.run({"x": x}), [(x @ w * np.float32(scale)).reshape(shape)])
    return model.stats.kernels_compiled


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_DIR", str(tmp_path / "made/on/demand"))
    return tmp_path / "made/on/demand"


def entries(folder):
    return sorted(folder.glob("?" * 32 + ".kiln"))


def test_second_start_compiles_nothing(device, folder):
    assert compiled(device, rows=(3, 5, 9)) > 0
    assert compiled(device, rows=(3, 7, 20)) == 0
    assert folder.stat().st_mode & 0o777 == 0o700


def test_changed_weights_are_never_stale():
    compiled()
    assert compiled(w=-W) == 0
    compiled(scale=3.0)
    compiled(shape=(-1, 20))


def test_value_picked_from_a_large_weight_is_never_stale():
    text = "(float[2] x) => (y) <int64 i = {77}> { picked = Gather(table, i) y = Mul(x, picked) }"
    for table in (normal(10000), -normal(10000)):
        assert_all_close(kiln.load(parse(text, table=table)).run({"x": normal(2)}), [normal(2) * table[77]])


def test_targets_do_not_share_entries():
    compiled()
    try:
        kiln.Runtime("cpu:avx2")
    except kiln.Error:
        pytest.skip("this processor has no second target")
    assert compiled("cpu:avx2") > 0


def flip_a_bit(path, others):
    data = bytearray(path.read_bytes())
    data[random.Random(path.name).randrange(len(data))] ^= 1
    path.write_bytes(data)


def replace_with_pipe(path, others):
    path.unlink()
    os.mkfifo(path)


DAMAGE = {
    "flipped": flip_a_bit,
    "truncated": lambda path, others: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path, others: path.write_bytes(b""),
    "exchanged": lambda path, others: path.write_bytes(others[0]),
    "writable": lambda path, others: path.chmod(0o666),
    "pipe": replace_with_pipe,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_costs_one_recompile(damage, folder):
    count = compiled()
    contents = {path: path.read_bytes() for path in entries(folder)}
    for path in contents:
        DAMAGE[damage](path, [data for other, data in contents.items() if other != path])
    assert [compiled(), compiled()] == [count, 0]


def test_any_one_entry_may_be_missing(folder):
    compiled()
    for path in entries(folder):
        path.unlink()
        assert compiled() <= 1


@pytest.mark.parametrize("mode", [0o770, 0o707])
def test_folder_that_others_can_write_to_is_left_alone(mode, folder):
    count = compiled()
    folder.chmod(mode)
    before = entries(folder)
    assert compiled() == count
    compiled(scale=3.0)
    assert entries(folder) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_folder_of_another_user_is_left_alone(folder):
    count = compiled()
    os.chown(folder, 12345, -1)
    assert compiled() == count


def test_folder_that_cannot_be_made_costs_only_time(tmp_path):
    (tmp_path / "made").write_text("a file")
    assert compiled() == compiled() > 0


def start_command(path, model, **options):
    path.write_bytes(model)
    return subprocess.Popen([ROOT / "build/kiln", "run", path, "--shape", "x=3x96"], stdout=subprocess.PIPE, **options)


def test_full_disk_costs_only_time(folder, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with start_command(tmp_path / "m.onnx", layer(normal(96, 4000)), preexec_fn=limit_files) as process:
        assert b"y: float32[300, 40]" in process.stdout.read()
    assert process.returncode == 0
    assert list(folder.iterdir()) == []


def test_processes_share_a_folder(tmp_path):
    with start_command(tmp_path / "a.onnx", layer()) as a, start_command(tmp_path / "b.onnx", layer()) as b:
        assert a.stdout.read() == b.stdout.read()
    assert (a.returncode, b.returncode, compiled()) == (0, 0, 0)


def test_default_folder_is_in_the_users_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("KILN_CACHE_DIR", "")
    compiled()
    assert list(tmp_path.glob(".cache/kiln")) == []
    monkeypatch.delenv("KILN_CACHE_DIR")
    compiled()
    assert entries(tmp_path / ".cache/kiln")


def test_oldest_entries_go_at_the_cap_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_MEGABYTES", "1")
    folder.mkdir(0o700, parents=True)
    old = [folder / f"{i:032x}.kiln" for i in range(20)]
    for age, path in enumerate([*old, folder / "notes.txt"]):
        path.write_bytes(bytes(100_000))
        os.utime(path, (1000 - age, 1000 - age))
    compiled()
    assert [path.exists() for path in old] == [True] * 7 + [False] * 13
    assert (folder / "notes.txt").exists()
    assert compiled() == 0


def test_command_shows_and_clears(folder):
    def command(*arguments):
        return subprocess.check_output([ROOT / "build/kiln", "cache", *arguments], text=True)

    compiled()
    (folder / "notes.txt").touch()
    assert f"{folder}\nentries  {len(entries(folder))}\n" in command()
    assert "entries  0\n" in command("--clear")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
    folder.chmod(0o777)
    assert "not used: other users may write to it" in command()


@pytest.mark.parametrize("temporary", ["", "missing"])
def test_model_file_may_change_after_loading(temporary, tmp_path, monkeypatch):
    """A weight that was paged out after one packing is still there for the next."""
    monkeypatch.setenv("TMPDIR", str(tmp_path / temporary))
    path, w = tmp_path / "model.onnx", normal(96, 4000)
    path.write_bytes(layer(w))
    model = kiln.load(path)
    for x in (normal(1, 96), normal(50, 96)):
        assert_all_close(model.run({"x": x}), [(x @ w * 2).reshape(-1, 40)])
        with path.open("r+b") as file:
            file.write(bytes(w.nbytes))
            file.truncate(10)
