"""Sorts flat keywords, which are the flags' names, into the sections of a config file."""

from pathlib import PurePath
from typing import Any, get_origin

import numpy as np
from pydantic.fields import FieldInfo

from dqn.task.task import Layer, Task, spec_of
from game.settings import merged


def keyword_of(key: str, field: FieldInfo) -> str:
    return field.title or key.rpartition(".")[2]


def layer_of(keywords: dict[str, Any], settings: type[Task], game: str | None = None) -> Layer:
    """If two games have a setting of one name, it is that of the game being played."""
    spec = spec_of(keywords.get("game", game))
    own = f"{spec.section}." if spec else "."
    places: dict[str, tuple[str, FieldInfo]] = {}
    for key, field in settings.leaves():
        if keyword_of(key, field) not in places or key.startswith(own):
            places[keyword_of(key, field)] = key, field
    layer: Layer = {}
    for name, value in keywords.items():
        value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        value = str(value) if isinstance(value, PurePath) else value
        key, field = places.get(name, (name, FieldInfo()))
        if get_origin(field.annotation) is tuple:
            value = [value] if isinstance(value, str) else value
        elif isinstance(value, dict):  # a whole section
            key = name
        section, _, name = key.rpartition(".")
        layer = merged(layer, {section: {name: value}} if section else {name: value})
    return layer
