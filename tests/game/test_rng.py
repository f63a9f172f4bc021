import torch

from game.rng import Rng, Stream, drawing_ahead


def splitmix64(state, count):
    for _ in range(count):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def test_rolls_are_splitmix64_however_they_are_batched(device):
    rng = Rng(7, Stream.REPLAY).to(device)
    expected = [number % 2**63 for number in splitmix64(int(rng.position), 101)]
    assert rng.integers(1).tolist() + rng.integers(20, 5).flatten().tolist() == expected


def test_drawing_ahead_changes_no_number_however_the_demand_changes(device):
    ahead, plain = (
        torch.nn.ModuleList(Rng(seed, Stream.REPLAY) for seed in range(3)).to(device)
        for _ in range(2)
    )
    generator, counts = torch.Generator().manual_seed(0), []

    def roll():
        for which, count in counts:
            assert torch.equal(ahead[which].integers(count + 1), plain[which].integers(count + 1))

    call = drawing_ahead(roll, ahead)
    for _ in range(30):
        counts[:] = torch.randint(3, (4, 2), generator=generator).tolist()
        for function in call, call, roll:
            function()


def test_no_two_seeds_or_streams_share_numbers():
    rolls = torch.cat([Rng(seed, stream).integers(1000) for seed in range(20) for stream in Stream])
    assert len(rolls.unique()) == len(rolls)


def test_uniform_fills_the_unit_interval_evenly():
    values = Rng(0, Stream.EXPLORATION).uniform(100_000)
    assert values.min() >= 0 and values.max() < 1
    assert (values.histc(10, 0, 1) - 10_000).abs().max() < 400
