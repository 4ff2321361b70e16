"""What a law needs to define its sampler, in one place."""

from ..._arrays.shapes import Size
from ..._engine.key_source import Key
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._random.draws import Draws, Word
from ..._random.sampler import Sampler

__all__ = ["Draws", "Key", "Options", "Sampler", "Size", "Word", "draw", "public"]
