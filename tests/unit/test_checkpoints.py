"""Checkpoints of large arrays: what is written, what is kept, and what damage costs."""

import tracemalloc

import numpy as np
import pytest

from rlrepro import InputError
from rlrepro.training import checkpoints
from rlrepro.training.blocks import BLOCK
from rlrepro.training.checkpoints import Checkpoint, RunState
from rlrepro.training.schedules import Clock


def save(run, step, engine):
    checkpoints.save(run, Checkpoint(RunState(Clock(step=step)), None, engine, {}, {}))


def fill(ring, step, rows=2):
    for row in range(rows * (step - 1), rows * step):
        ring[row % len(ring)] = np.random.default_rng(row).integers(0, 256, BLOCK, np.uint8)


def blocks_on_disk(run):
    return {f.stem: f.stat().st_size / BLOCK for f in (run / "checkpoints").glob("*.blocks")}


@pytest.fixture
def ring():
    return np.zeros((8, BLOCK), np.uint8)


def test_only_new_blocks_are_written_and_overwritten_ones_are_dropped(tmp_path, ring):
    for step in range(1, 8):
        fill(ring, step)
        save(tmp_path, step, ring)
        assert blocks_on_disk(tmp_path) == {str(s): 2 for s in range(max(1, step - 4), step + 1)}
        assert (tmp_path / "checkpoints" / f"{step}.ckpt").stat().st_size < 5000
        assert np.array_equal(checkpoints.latest(tmp_path, print).engine, ring)


def test_a_change_to_an_old_row_is_saved(tmp_path, ring):
    fill(ring, 1, rows=8)
    save(tmp_path, 1, ring)
    ring[3, 77] ^= 1
    save(tmp_path, 2, ring)
    assert blocks_on_disk(tmp_path) == {"1": 8, "2": 1}
    loaded = checkpoints.latest(tmp_path, print).engine
    assert np.array_equal(loaded, ring)
    assert loaded.flags.writeable


def test_saving_copies_nothing_and_loading_holds_one_copy(tmp_path, ring):
    fill(ring, 1, rows=8)
    tracemalloc.start()
    try:
        save(tmp_path, 1, ring)
        saving = tracemalloc.get_traced_memory()[1]
        checkpoints.latest(tmp_path, print)
        loading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert saving < 0.1 * ring.nbytes
    assert loading < 1.1 * ring.nbytes


@pytest.mark.parametrize("damage", ["flipped", "cut", "gone"])
def test_damaged_blocks_are_named_and_written_again(tmp_path, ring, damage):
    for step in (1, 2):
        fill(ring, step)
        save(tmp_path, step, ring)
    file = tmp_path / "checkpoints" / "2.blocks"
    if damage == "gone":
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:-9] + (bytes(9) if damage == "flipped" else b""))
    said = []
    assert checkpoints.latest(tmp_path, said.append).state.clock.step == 1
    assert "2.ckpt is damaged in 2.blocks" in said[0]
    save(tmp_path, 2, ring)
    assert np.array_equal(checkpoints.latest(tmp_path, print).engine, ring)


def test_a_checkpoint_of_a_later_release_is_refused_and_kept(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(checkpoints, "FORMAT", checkpoints.FORMAT + 1)
        save(tmp_path, 1, b"")
    with pytest.raises(InputError, match="upgrade rlrepro"):
        checkpoints.latest(tmp_path, print)
    assert (tmp_path / "checkpoints" / "1.ckpt").exists()
