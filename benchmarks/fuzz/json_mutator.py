"""Changing one value of a JSON record. Changing bytes at random would seldom leave any JSON to read."""

import json
import random
from collections.abc import Iterator
from typing import Any

ODD_VALUES = (
    *(None, True, 0, -1, 2**70, 1.5, float("nan"), float("inf"), [], {}, [None], [[]], [{}], {"": None}),
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "/\ud800",
        "/\0",
        "~\0",
        "²",
        "..",
        "/" + "a" * 300,
        "密",
        "{",
        "0001-01-01",
        "9" * 5000,
    ),
)


def mutate(data: bytes, size: int, seed: int) -> bytes:
    """`data` is one JSON value a line."""
    chance = random.Random(seed)
    records = [json.loads(line) for line in data.splitlines()] or [{}]
    places = list(_places(records))
    for _ in range(chance.randint(1, 3)):
        (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
        old, odd = holder[key], chance.choice(ODD_VALUES)
        choices = [odd, odd, other[other_key], [old], json.dumps(old), f"{old}{odd}"]
        holder[key] = json.loads(json.dumps(chance.choice(choices)))  # a copy, or it could hold itself
    changed = "\n".join(map(json.dumps, records)).encode()
    return changed if len(changed) <= size else data


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
