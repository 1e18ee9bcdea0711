import itertools
import json
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from psro_ro.formats import Table, read_instances, read_table, write_table
from psro_ro.formats.role_table import told_apart
from psro_ro.support.errors import PsroError

PIECES = [*"\"'\\,;|\t\r\n {}#=-./%0", "1", "1e9", "nan", "é", "\ufeff", "a", "payoff ", "index "]
NAMES = st.lists(st.sampled_from(PIECES), max_size=4).map("".join) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0"), max_size=4
)


@st.composite
def tables(draw):
    sizes = draw(st.lists(st.integers(1, 3), min_size=1, max_size=4))
    numbers = st.floats(allow_nan=False, allow_infinity=False)
    payoffs = draw(arrays(float, (len(sizes), *sizes), elements=numbers))
    *names, players = (draw(st.lists(NAMES, min_size=n, max_size=n)) for n in [*sizes, len(sizes)])
    return Table(payoffs, names, players)


@pytest.mark.parametrize("suffix", [".nfg", ".csv", ".npz"])
@settings(max_examples=60)
@given(table=tables())
def test_write_then_read_is_the_identity(tmp_path_factory, suffix, table):
    path = tmp_path_factory.getbasetemp() / f"identity{suffix}"
    write_table(table, path)
    found = read_table(path)
    assert (found.payoffs.tolist(), *found[1:]) == (table.payoffs.tolist(), *table[1:])


GAME = np.arange(12.0).reshape(2, 2, 3) / 4
SAMPLES = {
    "payoffs.nfg": 'NFG 1 R "t" { "A" "B" } { 2 2 } "note"\n1 2\n3/4 4\n5 -6\n7 8.5\n',
    "outcomes.nfg": 'NFG 1 R "" {"A" "B"}\n{{"a" "b"} {"c"}}\n{\n{"" 1, 2}\n{"x" 3 4}\n}\n2 0\n',
    "profiles.csv": 'A,B,u1,u2\na,c,1,2\nb,c,3.5,4\na,"d",5,6\nb,d,7,-8\n',
    "matrix.csv": "Title\n;a;b\na;0,5;0,25\nb;0,75;50%\n",
    "matrix.txt": "0.5 0.25 3\n0.75 1.5 -1\n",
    "game.json": json.dumps({"payoffs": GAME.tolist(), "player_names": ["A", "B"]}),
    "instances.txt": "pool a b\n1,2,3 8,1,0 4,0,2\n1,4,1 4,1,2 2,2,0\n",
}


def mangled(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 12, len(content)])
        piece = rng.choice(PIECES).encode()
        new = rng.choice([b"", piece, piece, piece * 400, rng.randbytes(1), content[start:end] * 2])
        content = content[:start] + new + content[end:]
    return content


def read_or_refuse(path):
    """Whether the file was read. Either way the outcome is checked."""
    try:
        if path.stem == "instances":
            assert read_instances(path).min() >= 0
        else:
            table = read_table(path, "zero_sum" if path.stem == "matrix" else None)
            assert np.isfinite(table.payoffs).all()
            assert table.payoffs.shape == (len(table.player_names), *map(len, table.strategy_names))
    except PsroError as error:
        assert re.fullmatch(re.escape(str(path)) + ".{5,400}", str(error))
        return False
    return True


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", [*SAMPLES, "game.npy", "game.npz"])
def test_a_mangled_file_is_a_whole_game_or_a_one_line_error(saved, name):
    path = saved(name, SAMPLES.get(name, ""))
    if name not in SAMPLES:
        (np.save if name.endswith("npy") else np.savez_compressed)(path, GAME)
    assert read_or_refuse(path)
    good, rng = path.read_bytes(), random.Random(name)
    outcomes = [read_or_refuse(saved(name, mangled(good, rng))) for _ in range(300)]
    assert not all(outcomes)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("piece", [" ", "1", "1,", '\\"', "{", "\\ "])
def test_a_long_run_of_one_piece_does_not_hang_a_reader(saved, name, piece):
    text = SAMPLES[name]
    middle = len(text) // 2
    assert not read_or_refuse(saved(name, text[:middle] + piece * 50_000 + "\n?"))


def test_names_are_told_apart_even_where_one_looks_numbered():
    assert told_apart(["a", "", "a", "b"]) == ["a#0", "#1", "a#2", "b"]
    assert told_apart(["a", "a", "a#1"]) == ["a#0", "a#1#1", "a#1"]
    for names in itertools.product(["", "a", "#1", "a#0", "a#1", "a#1#1"], repeat=4):
        distinct = told_apart(names)
        assert len(set(distinct) - {""}) == 4
        assert {name for name in names if name and names.count(name) == 1} <= set(distinct)
