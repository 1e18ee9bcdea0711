"""Exact PSRO in trees that are too large to compile, each result checked by a plain search."""

import tempfile
from collections import defaultdict

import psro_ro
from scripts.benchmarks.common import print_table, run_python, run_sections, timed

PHANTOM = "phantom_ttt"
DARK_HEX = "dark_hex(gameversion=adh)"


def plain_value(game, player, profiles):
    """A best response's payoff against `(weight, strategies)` profiles, with no cuts and no cache.

    It shares no code with the library's search, and asks a strategy only for `action(state)`.
    """

    def follow(state, chance, profiles, waiting):
        if state.is_terminal():
            return chance * sum(weight for weight, _ in profiles) * state.player_return(player)
        if state.is_chance_node():
            outcomes = state.chance_outcomes()
            return sum(follow(state.child(a), chance * p, profiles, waiting) for a, p in outcomes)
        if (mover := state.current_player()) == player:
            waiting[state.information_state_string()].append((state, chance, profiles))
            return 0.0
        by_action = defaultdict(list)
        for profile in profiles:
            by_action[profile[1][mover].action(state)].append(profile)
        return sum(follow(state.child(a), chance, some, waiting) for a, some in by_action.items())

    def value(paths):
        waiting = defaultdict(list)
        total = sum(follow(*path, waiting) for path in paths)
        for alike in waiting.values():
            total += max(
                value([(state.child(action), *rest) for state, *rest in alike])
                for action in alike[0][0].legal_actions()
            )
        return total

    return value([(game.new_initial_state(), 1.0, profiles)])


def plain_nash_conv(game, strategies, joint):
    """Of a two-player zero-sum game, in which the payoffs themselves cancel."""
    total = 0.0
    for player in range(2):
        mixture = zip(joint.sum(axis=player), strategies[1 - player], strict=True)
        profiles = [(weight, (strategy, strategy)) for weight, strategy in mixture if weight]
        total += plain_value(game, player, profiles)
    return total


def solve(name, target):
    with tempfile.TemporaryDirectory() as folder:
        game = "game=openspiel", f'game.name="{name}"', "wandb.mode=disabled"
        limits = "iterations=2000", f"until_regret={target}", f"hydra.run.dir={folder}"
        process = run_python("-m", "psro_ro", *game, *limits)
        run = psro_ro.load_run(folder)
        rows, level, seconds = [], 1.0, 0.0
        for record in run.records:
            seconds += sum(
                record[f"seconds/{k}"] for k in ("respond", "simulate", "solve", "evaluate")
            )
            if (regret := record["solution/regret"]) < level or record == run.records[-1]:
                rows.append([record["iteration"], f"{seconds:.0f} s", f"{regret:.4f}"])
                level = regret / 2
        print_table(f"{name}: each halving", ["Iteration", "Loop", "NashConv"], rows)
        plain, cost = timed(plain_nash_conv, run.game.openspiel, run.strategies, run.solution)
        solution = run.summary["solution"]
    header = ["NashConv", "By a plain search", "Payoff", "Process", "Memory"]
    row = [
        f"{solution['regret']:.12f} ({solution['regret_kind']})",
        f"{plain:.12f} in {cost:.0f} s",
        f"{solution['payoffs'][0]:.4f}",
        f"{process.seconds:.0f} s",
        f"{process.gigabytes:.1f} GB",
    ]
    print_table(f"{name}, until NashConv is under {target}", header, [row])


def quick():
    solve(PHANTOM, 0.2)


def phantom_ttt():
    solve(PHANTOM, 0.02)


def dark_hex():
    solve(DARK_HEX, 0.05)


if __name__ == "__main__":
    run_sections(__doc__, [quick], [phantom_ttt, dark_hex])
