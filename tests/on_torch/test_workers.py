"""A generator in a DataLoader's workers."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
import torch
from torch.utils.data import DataLoader
import aapi_random as ar

at_import = ar.Generator(2)
at_import.normal()  # A worker inherits the plan of this call too.


class Noise:
    def __init__(self):
        self.rng = ar.Generator(1)
        self.view, self.state = self.rng.to("cpu"), self.rng.state
        self.restored = ar.Generator(9)

    def __len__(self):
        return 8

    def __getitem__(self, i):
        first = at_import.normal()
        inherited = [first, self.rng.normal(), self.view.normal(), self.rng.spawn(1)[0].normal()]
        inherited.append(float(self.rng.bit_generator.random_raw()))
        self.restored.state = self.state
        return torch.tensor([*inherited, self.restored.normal(), ar.Generator(1).normal()])


def two_epochs(seed, method, **options):
    seeds, data = torch.Generator().manual_seed(seed), Noise()
    options.update(num_workers=2, generator=seeds, multiprocessing_context=method)
    loader = DataLoader(data, **options)
    drawn = torch.cat([batch for _ in range(2) for batch in loader])
    assert data.rng.state == data.state
    assert drawn[:, :5].unique().numel() == 16 * 5
    assert (drawn[:, 5:] == ar.Generator(1).normal()).all()
    return drawn[:, :5]


if __name__ == "__main__":
    if sys.argv[1] == "fork":
        assert two_epochs(0, "fork").equal(two_epochs(0, "fork"))
        assert (two_epochs(0, "fork") != two_epochs(1, "fork")).all()
    else:
        kept = {"persistent_workers": True}
        assert two_epochs(0, "spawn", **kept).equal(two_epochs(0, "fork", **kept))
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_each_worker_and_epoch_has_its_own_noise_which_the_loader_fixes(tmp_path, method):
    (script := tmp_path / "program.py").write_text(PROGRAM)
    ran = subprocess.run([sys.executable, script, method], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
