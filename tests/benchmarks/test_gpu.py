from pathlib import Path

from benchmarks import gpu


def test_the_quick_form_writes_every_row_and_goes_on_after_a_failure(
    monkeypatch, capsys, short_evaluations
):
    monkeypatch.setattr(gpu, "STEPS", ("no_such_step", *gpu.STEPS))
    monkeypatch.setattr("benchmarks.peers.sides.BLOCK_STEPS", 25)
    monkeypatch.setattr("benchmarks.peers.trials.SNAPSHOTS", 2)
    assert gpu.main(["--quick", "--device=cpu"]) == 1
    table = Path("runs/gpu.md").read_text()
    assert table == capsys.readouterr().out
    assert table.count("Failed") == 1 and len(table.splitlines()) == 12, table
    for result in (
        "pipes per crash (",
        "passed",
        "bit for bit",
        "times Stable-Baselines3",
        "frames/s",
    ):
        assert result in table
