import json
import random
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest

from psro_ro.formats import Table, read_table, write_table
from psro_ro.formats.table import Samples
from psro_ro.support.errors import InputError

PAYOFFS = np.arange(12).reshape(2, 2, 3)


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "<i8", ">i8", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_an_npy_file_of_any_real_type_and_order_is_read(tmp_path, dtype, order):
    np.save(tmp_path / "g.npy", PAYOFFS.astype(dtype, order=order))
    np.testing.assert_array_equal(
        read_table(tmp_path / "g.npy").payoffs, 1.0 * PAYOFFS, strict=True
    )


def test_an_npz_file_gives_its_payoffs_or_its_only_array(tmp_path, refusal):
    path = tmp_path / "g.npz"
    np.savez_compressed(path, PAYOFFS)
    assert read_table(path).payoffs.tolist() == PAYOFFS.tolist()
    np.savez(path, target=[1], payoffs=PAYOFFS, names_0=["a", "b"], player_names=["P", "Q"])
    np.testing.assert_equal(
        read_table(path), Table(PAYOFFS, [["a", "b"], ["0", "1", "2"]], ["P", "Q"])
    )
    np.savez(path, A=PAYOFFS[0], B=PAYOFFS[1])
    assert refusal(path) == ": has no array named 'payoffs'; its arrays are 'A, B'"


def test_json_is_nested_lists_or_an_object_with_names(saved):
    assert read_table(saved("g.json", "[[1, 2]]"), "zero_sum").payoffs.tolist() == [
        [[1, 2]],
        [[-1, -2]],
    ]
    names, players = [["a", "b"], ["x", "y", "z"]], ["P", "Q"]
    content = {"Payoffs": PAYOFFS.tolist(), "strategy_names": names, "player_names": players}
    table = read_table(saved("G.JSON", "\ufeff" + json.dumps(content)))
    np.testing.assert_equal(table, Table(PAYOFFS, names, players))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.where(PAYOFFS == 10, np.nan, 0), "of 'Player 2' at profile ('1', '1') is nan"),
        (np.zeros((3, 3, 2)), "np.moveaxis(payoffs, -1, 0) puts the players first"),
        (np.zeros((3, 3)), "is a single 3 x 3 matrix; set game.matrix="),
        (np.zeros((2, 0, 3)), "each player a strategy"),
        (np.zeros(()), "payoffs have shape ()"),
        (PAYOFFS * 1j, "must be real numbers"),
        (PAYOFFS.astype(object), "holds pickled Python objects, which are never loaded"),
    ],
)
def test_an_array_that_is_no_game_is_refused(tmp_path, refusal, array, expected):
    np.save(tmp_path / "g.npy", array)
    np.savez(tmp_path / "g.npz", payoffs=array)
    assert expected in refusal(tmp_path / "g.npy")
    assert expected in refusal(tmp_path / "g.npz")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[[1, 2]], [[3]]]", "payoffs[1][0] is not a list of 2"),
        ("[[[1, 2]], [[3, null]]]", "payoffs[1][0][1] is null, not a number"),
        ("[[[1, true]], [[3, 4]]]", "payoffs[0][0][1] is true, not a number"),
        ("[[[1, 2]], [[3, Infinity]]]", "at profile ('0', '1') is inf"),
        ("[[[1, 2]],\n[[3, 4]],]", "line 2: is not valid JSON"),
        (f"[[[1]], [[{10**400}]]]", "too large"),
        ("[" * 100_000, "lists too deep"),
        ('{"A": [[1]]}', "has no key 'payoffs'; its keys are 'a'"),
        ('{"payoffs": [[[1]], [[2]]], "strategy_names": [["a"], []]}', "0 names for the 1 strat"),
    ],
    ids=lambda text: text[:30],
)
def test_json_that_is_no_game_is_refused(saved, refusal, text, expected):
    assert expected in refusal(saved("g.json", text))


@pytest.mark.parametrize("shape", [(2, 50, 60), (2, 1, 4000), (2, 4000, 1), (9, *[2] * 9)])
@pytest.mark.parametrize("indent", [None, 1])
def test_long_json_is_read_to_the_last_digit(saved, shape, indent):
    payoffs = np.random.default_rng(0).normal(size=shape) * 1e-5
    content = {"old": "x" * 70_000, "payoffs": payoffs.tolist(), "note": {"payoffs": [1]}}
    table = read_table(saved("g.json", json.dumps(content, indent=indent)))
    np.testing.assert_array_equal(table.payoffs, payoffs)


@pytest.mark.parametrize("keys", [(), ("stderr", "payoffs")])
def test_json_takes_under_twice_the_tables_memory(saved, keys):
    cells = np.random.default_rng(0).random((2, 250, 250)).round(3).tolist()
    content = {"note": {"payoffs": [1]}} | dict.fromkeys(keys, cells) if keys else cells
    path = saved("g.json", json.dumps(content))
    tracemalloc.start()
    size = read_table(path).payoffs.nbytes * max(len(keys), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * size


def test_the_payoffs_of_an_inner_object_are_not_the_tables(saved):
    text = '{"old": {"payoffs": [[[1]], [[2]]]}, "payoffs": [[[3]], [[4]]]}'
    assert read_table(saved("g.json", text)).payoffs.ravel().tolist() == [3, 4]


def test_json_with_a_slip_is_read_as_pythons_parser_reads_it(saved):
    rng, accepted = random.Random(0), 0
    for _ in range(600):
        letters = list("[[[1,2],[3,4]],[[5,6],[7,8]]]")
        letters.insert(rng.randrange(30), letters.pop(rng.randrange(29)))
        text = "".join(letters)
        with suppress(InputError):
            assert read_table(saved("g.json", text)).payoffs.tolist() == json.loads(text)
            accepted += 1
    assert 0 < accepted < 600


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
def test_estimates_read_back_as_estimates(tmp_path, suffix):
    exact = Table(PAYOFFS / 1, [["a", "a"], ["x", "y", "z"]], ["P", "Q"])
    values = PAYOFFS.reshape(2, 6).T.repeat(2, axis=0) + np.tile([[-1], [1]], (6, 1))
    samples = Samples(np.arange(6).repeat(2), values / 1)
    for table in exact._replace(stderr=PAYOFFS / 7), exact._replace(samples=samples):
        write_table(table, tmp_path / f"g{suffix}")
        np.testing.assert_equal(read_table(tmp_path / f"g{suffix}"), table)


def test_the_errors_of_a_single_matrix_follow_its_payoffs(saved, refusal):
    content = {"payoffs": [[3, 0], [5, 1]], "stderr": [[1, 2], [3, 4]]}
    table = read_table(saved("g.json", json.dumps(content)), "symmetric")
    assert table.stderr.tolist() == [[[1, 2], [3, 4]], [[1, 3], [2, 4]]]
    for wrong in [[1, 2]], [[1, 2], [3, -4]], 1:
        path = saved("g.json", json.dumps(content | {"stderr": wrong}))
        assert "stderr must hold" in refusal(path, "symmetric")
