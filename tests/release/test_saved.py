"""What a release saved still opens, and what is saved now names only public paths."""

import base64
import io
import json
import pickle
from pathlib import Path

import array_api_strict as strict
import pytest
from release.observing import assert_close, each_pinned, fresh_names, in_full, run
from support.samplers import next_draws

import aapi_random as ar

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize("folder", sorted(SAVED.iterdir()), ids=lambda folder: folder.name)
def test_each_version_of_the_state_still_opens(folder):
    """A folder in saved/ is never changed. A new format version adds one."""
    expected = json.loads((folder / "following.json").read_text())
    restored = ar.Generator()
    restored.state = json.loads((folder / "state.json").read_text())
    assert next_draws(restored) == expected
    assert next_draws(pickle.loads((folder / "generator.pickle").read_bytes())) == expected
    with_settings = pickle.loads((folder / "with_settings.pickle").read_bytes())
    values = with_settings.normal(0, [1, -1])
    assert (values.dtype, values.device) == (strict.float32, strict.Device("device1"))
    assert strict.isnan(values[1])


def use(expected, it):
    return in_full(run(expected["use"], fresh_names() | {"it": it}))


def from_the_release(expected):
    return pickle.loads(base64.b64decode(expected["pickle"]))


@each_pinned("pickles")
def test_a_pickle_of_the_release_opens_and_can_be_saved_again(call, expected):
    opened = from_the_release(expected)
    again = pickle.loads(pickle.dumps(opened))
    assert_close(use(expected, opened), expected["gives"])
    assert_close(use(expected, again), expected["gives"])


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        path = f"{module}.{name}"
        assert not (path.startswith("aapi_random.") and "._" in path), f"{path} is private"
        return super().find_class(module, name)


@each_pinned("pickles")
def test_a_new_pickle_names_only_public_paths(call, expected):
    for it in (run(call), from_the_release(expected)):
        opened = PublicOnly(io.BytesIO(pickle.dumps(it))).load()
        assert isinstance(it, type(opened))
