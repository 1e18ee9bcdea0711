import copy
import itertools
import json
import re
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from psro_ro import Run, games
from psro_ro.formats import json_stream, read_role_table, read_table, write_role_table
from psro_ro.support.errors import InputError
from tests.role_games import judge

HEAD = {"players": {"a": 2}, "strategies": {"a": ["x", "y"]}}
ROLES = {"roles": [{"name": "a", "count": 2, "strategies": ["x", "y"]}]}
# Each profile's groups: a strategy, and for each of its players the payoffs of two observations.
DATA = [[("x", [[1, 5], [3, 3]])], [("y", [[4, 6]]), ("x", [[0, 2]])], [("y", [[1, 2], [1, 2]])]]


def groups(profile, **more):
    return [
        {"id": 7 + k, "role": "a", "strategy": name, "count": len(players)}
        | {key: figure(np.mean(players, axis=0)) for key, figure in more.items()}
        for k, (name, players) in enumerate(profile)
    ]


def observations(profile, key, entries):
    listed = [
        {
            key: [
                e for k, (_, own) in enumerate(profile) for e in entries(7 + k, [p[n] for p in own])
            ]
        }
        for n in range(2)
    ]
    return [{"symmetry_groups": groups(profile), "observations": listed}]


LAYOUTS = {
    "samples": lambda p: [{"a": [[name, len(own), np.mean(own, 0).tolist()] for name, own in p]}],
    "summary": lambda p: [
        {
            "observations_count": 2,
            "symmetry_groups": groups(p, payoff=np.mean, payoff_sd=lambda u: np.std(u, ddof=1)),
        }
    ],
    "observations": lambda p: observations(
        p, "symmetry_groups", lambda k, u: [{"id": k, "payoff": np.mean(u)}]
    ),
    "full": lambda p: observations(p, "players", lambda k, u: [{"sid": k, "p": own} for own in u]),
    "simulator": lambda p: [
        {"players": [{"role": "a", "strategy": s, "payoff": u[n]} for s, own in p for u in own]}
        for n in range(2)
    ],
}


def content(layout="samples", head=HEAD):
    return copy.deepcopy(head) | {"profiles": [e for own in DATA for e in LAYOUTS[layout](own)]}


@pytest.fixture
def saved(tmp_path):
    def save(document, name="game.json"):
        (tmp_path / name).write_text(
            document if isinstance(document, str) else json.dumps(document), "utf-8"
        )
        return tmp_path / name

    return save


def assert_is_the_game(table):
    assert table[:3] == (["a"], [2], [["x", "y"]])
    assert table.groups.tolist() == [[0, 0, 2], [1, 0, 1], [1, 1, 1], [2, 1, 2]]
    assert table.payoffs.tolist() == [3, 1, 5, 1.5]
    assert table.stderr == pytest.approx([1, 1, 1, 0.5])


@pytest.mark.parametrize("head", [HEAD, ROLES], ids=["players", "roles"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_game(layout, head, saved):
    table = read_role_table(saved(content(layout, head)))
    assert_is_the_game(table)
    assert layout == "summary" or table.samples.tolist() == [2, 4, 0, 2, 4, 6, 1, 2]


@pytest.mark.parametrize("layout", ["gameanalysis", "summary", "observations", "full"])
def test_a_written_game_reads_back(layout, saved, tmp_path):
    write_role_table(read_role_table(saved(content())), tmp_path / "out.json", layout)
    assert_is_the_game(read_role_table(tmp_path / "out.json"))


@pytest.mark.parametrize("chunk", [1, 2, 3, 7])
def test_a_file_is_read_alike_wherever_its_chunks_end(chunk, saved, monkeypatch):
    document = {"Profiles": content("simulator")["profiles"], "é": 1.5e300, "n": 120, **HEAD}
    path = saved("\ufeff" + json.dumps(document, indent=1, ensure_ascii=False))
    monkeypatch.setattr(json_stream, "CHUNK", chunk)
    found = json_stream.read_payoffs_object(path)
    assert isinstance(found["profiles"], json_stream.Entries)
    assert (found["é"], found["n"]) == (1.5e300, 120)
    assert_is_the_game(read_role_table(path))


def test_a_role_file_takes_under_twice_the_tables_memory(saved):
    names, rng = list("abcdefg"), np.random.default_rng(0)
    counts = map(Counter, itertools.combinations_with_replacement(names, 8))
    profiles = [{"a": [[*group, rng.random()] for group in own.items()]} for own in counts]
    path = saved({"players": {"a": 8}, "profiles": profiles, "strategies": {"a": names}})
    tracemalloc.start()
    table = read_role_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.payoffs.tolist() == [group[2] for own in profiles for group in own["a"]]
    assert peak < 2 * (table.groups.nbytes + table.payoffs.nbytes)


def test_profiles_that_stand_many_times_in_any_order_keep_their_own_samples(saved):
    rng = np.random.default_rng(0)
    counts, payoffs = rng.integers(1, 40, 300).tolist(), rng.random((300, 2)).tolist()
    profiles = [
        {"a": [["y", 40 - count, y], ["x", count, x]]}
        for count, (x, y) in zip(counts, payoffs, strict=True)
    ]
    table = read_role_table(saved(HEAD | {"players": {"a": 40}, "profiles": profiles}))
    cells = [np.array(payoffs)[np.equal(counts, count)].T for count in dict.fromkeys(counts)]
    assert table.groups[::2, 2].tolist() == list(dict.fromkeys(counts))
    assert table.samples.tolist() == np.concatenate(cells, axis=None).tolist()


def test_a_summary_and_samples_of_one_profile_are_pooled(saved):
    document = content("summary")
    document["profiles"].append({"a": [["x", 2, [6, 8]]]})
    table = read_role_table(saved(document))
    assert (table.payoffs[0], table.stderr[0]) == pytest.approx(
        (5, np.std([2, 4, 6, 8], ddof=1) / 2)
    )


@pytest.mark.parametrize(
    "empty",
    [
        {"a": [["y", 2, []]]},
        {"symmetry_groups": groups(DATA[2]), "observations": []},
        {"symmetry_groups": groups(DATA[2], payoff=lambda u: 0), "observations_count": 0},
        {"symmetry_groups": groups(DATA[2], payoff=lambda u: None)},
    ],
)
def test_a_profile_without_payoffs_is_missing_and_not_zero(empty, saved):
    document = content()
    document["profiles"][2] = empty
    assert read_role_table(saved(document)).payoffs.tolist() == [3, 1, 5]


def test_sampled_data_gives_an_estimate_with_an_upper_bound(saved):
    regret = Run(games.file_game(saved(content()))).finish().figures.regret
    assert regret.kind == "estimate" and regret.value < 1e-9 and regret.upper > regret.stderr > 0


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ({"a": [["x", 3, 1]]}, "the counts of role 'a' add up to 3, but it has 2 players"),
        ({}, "the counts of role 'a' add up to 0"),
        ({"b": [["x", 2, 1]]}, "'b' is no role"),
        ({"a": [["z", 2, 1]]}, "'z' is no strategy of role 'a'"),
        ({"a": [["x", 2, float("nan")]]}, "a payoff is NaN"),
        ({"a": [["x", 2, [1, None]]]}, "a payoff is null"),
        ({"a": [["x", 2, "1"]]}, "a payoff is '1'"),
        ({"a": [["x", 2, 10**400]]}, "a payoff is 1000"),
        ({"a": [["x", 1.5, 1]]}, "a count is 1.5"),
        ({"a": [["x", 1, 1], ["x", 1, 1]]}, "lists 'x' of role 'a' twice"),
        ({"a": [["x", 1, [1, 2]], ["y", 1, [1]]]}, "has 2 payoffs for 'x'"),
        ({"a": {"x": 2}}, "a profile is"),
        ({"a": [["x", 2]]}, '["x", 2] is not [strategy, count, payoff]'),
        (
            {"symmetry_groups": [{"role": "a"}]},
            '{"role": "a"} is not an object with role, strategy',
        ),
        (
            {
                "symmetry_groups": groups(DATA[0]),
                "observations": [{"players": [{"sid": 7, "p": 1}]}],
            },
            "an observation has 1 payoffs for 'x' of role 'a', not 2",
        ),
        (
            {
                "symmetry_groups": groups(DATA[0]),
                "observations": [{"players": [{"sid": 1, "p": 1}]}],
            },
            "an observation has sid 1, and no group does",
        ),
    ],
)
def test_a_bad_profile_is_named_with_its_fault(profile, message, saved):
    document = content()
    document["profiles"].append(profile)
    with pytest.raises(InputError, match=re.escape(f"game.json, profiles[3]: {message}")):
        games.file_game(saved(document))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"players": {"b": 2}}, "must stand in both"),
        ({"players": {"a": 0}}, "the number of players of role 'a' is 0"),
        ({"strategies": {"a": ["x", "x"]}}, "each once"),
        ({"profiles": []}, "has no profile with payoffs"),
        ({"profiles": {}}, "profiles must be a list"),
        ({"players": 2}, "needs a list of roles"),
    ],
)
def test_a_bad_head_is_refused(change, message, saved):
    with pytest.raises(InputError, match=message):
        games.file_game(saved(content() | change))


def test_settings_of_other_kinds_of_file_are_refused(saved):
    with pytest.raises(InputError, match=r"role-symmetric game; leave game\.matrix unset"):
        games.file_game(saved(content()), "symmetric")
    with pytest.raises(InputError, match=r"leave game\.reduce unset"):
        games.file_game(saved([[1, 2], [3, 4]]), "symmetric", reduce=2)
    with pytest.raises(InputError, match="read_role_table"):
        read_table(saved(content()))


def mixture(game):
    return Run(game).finish().figures.described()["mixtures"]["players"]


def test_a_symmetric_matrix_runs_with_one_population(saved, tmp_path):
    hawk_dove = saved(",dove,hawk\nhawk,4,-1\ndove,2,0\n", "game.csv")
    game = games.file_game(hawk_dove, "symmetric", one_population=True)
    assert mixture(game) == pytest.approx({"hawk": 2 / 3, "dove": 1 / 3})
    write_role_table(game.data, tmp_path / "out.json")
    assert mixture(games.file_game(tmp_path / "out.json")) == mixture(game)


def test_win_rates_are_averaged_over_the_two_seats(saved):
    rates = saved([[0.5, 0.9, 0.2], [0.3, 0.5, 0.6], [0.8, 0.4, 0.5]])
    game = games.file_game(rates, "win_rates", one_population=True)
    assert mixture(game) == pytest.approx({"0": 1 / 7, "1": 3 / 7, "2": 3 / 7})


def test_one_population_refuses_a_table_that_is_not_symmetric(saved):
    with pytest.raises(InputError, match=r"symmetric table, but at \('0', '0'\)"):
        games.file_game(saved([[1, 2], [3, 4]]), "zero_sum", one_population=True)


def test_the_hard_market_game_is_solved(corpus):
    path = corpus / "egta/hard_nash.json"
    document, run = json.loads(path.read_text()), Run(games.file_game(path))
    found = run.finish().figures.described()["mixtures"]
    names = [(role, name) for role, own in document["strategies"].items() for name in own]
    cells = {}
    for profile in document["profiles"]:
        listed = {(role, own[0]): own[1:] for role, entries in profile.items() for own in entries}
        counts, payoffs = zip(*(listed.get(name, (0, [0])) for name in names), strict=True)
        cells[counts] = np.mean(payoffs, axis=1)
    weights = [found[role].get(name, 0) for role, name in names]
    assert run.status == "converged" and judge([6, 1], [2, 7], cells, weights)[2].max() < 1e-8
