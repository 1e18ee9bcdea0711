"""Training in worker processes, and the choice of a device."""

import json
import os
import signal
import threading

import numpy as np
import psutil
import pytest
import torch

from psro_ro import Evaluate, Run, games, load_run, objectives
from psro_ro.goals import Others
from psro_ro.learning import spreading, training
from psro_ro.learning.devices import batch_products, find_device
from psro_ro.networks import Network, Spaces
from psro_ro.objectives import Objective
from psro_ro.oracles import DQN, PPO, Request
from psro_ro.support.cost import spent
from psro_ro.support.errors import PsroError
from psro_ro.support.threads import limit_threads
from psro_ro.support.workers.pool import Workers
from tests.learning.examples import respond
from tests.runs import jobs


@pytest.fixture(autouse=True)
def two_threads():
    limit_threads(2)
    yield
    limit_threads(None)


@pytest.fixture(scope="module")
def workers():
    workers = Workers()
    yield workers
    workers.close()


@pytest.fixture
def eager(monkeypatch, workers):
    """However short, trainings go to the workers."""
    monkeypatch.setattr(spreading, "START_SECONDS", 0)
    monkeypatch.setattr(spreading, "SHORTEST_TRAINING", 0)
    with workers.in_use():
        yield


def worker_processes():
    children = psutil.Process().children()
    return {c for c in children if c.status() != "zombie" and "popen_loky" in str(c.cmdline())}


def requests(game, report=lambda point: None):
    first = game.first_strategies("default", np.random.default_rng(0))
    for player, own in enumerate(first):
        goal = Objective(objectives.nash_product).goal(player, 0.5, game.lowest_payoffs, True)
        others = Others.of(player, first, np.ones([len(each) for each in first]))
        yield Request(goal.against(others), np.random.default_rng(player), 1, own, report)


@pytest.mark.parametrize(("name", "learner"), [("bargaining", DQN), ("tree", PPO), ("graph", DQN)])
def test_workers_give_the_responses_curves_and_steps_of_one_core(
    eager, small_bargaining, kuhn, name, learner
):
    graph = games.attack_graph_game(nodes=10, episodes=10)
    game = {"bargaining": small_bargaining, "tree": kuhn, "graph": graph}[name]

    def trained(threads):
        limit_threads(threads)
        curve, before = [], spent()
        found = learner(steps=4000).respond_to_all(game, list(requests(game, curve.append)))
        assert all(game.is_strategy(player, own) for player, own in enumerate(found))
        arrays = [game.encode(player, own) for player, own in enumerate(found)]
        stored = [{key: array.tobytes() for key, array in own.items()} for own in arrays]
        return stored, sorted(curve), spent().minus(before).steps

    alone = trained(1)
    assert trained(2) == alone and alone[2] > 4000 and len(worker_processes()) == 2


def test_a_curve_arrives_while_its_training_goes_on_and_its_cpu_is_counted(eager, kuhn):
    threads, before, own = set(), spent(), sum(os.times()[:2])
    asked = list(requests(kuhn, lambda point: threads.add(threading.current_thread())))
    DQN(steps=30_000).respond_to_all(kuhn, asked)
    assert threads and threading.main_thread() not in threads  # which hears only of finished ones
    assert spent().minus(before).cpu_seconds > 2 * (sum(os.times()[:2]) - own)


def test_a_workers_diverging_loss_is_reported_as_at_home(eager, kuhn):
    with pytest.raises(PsroError, match=r"^training diverged"):
        DQN(steps=4000, learning_rate=1e30).respond_to_all(kuhn, list(requests(kuhn)))


def test_ctrl_c_leaves_no_worker(eager, kuhn, request):
    once = threading.Lock()

    def interrupt(point):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    with pytest.raises(KeyboardInterrupt):
        DQN(steps=2_000_000).respond_to_all(kuhn, list(requests(kuhn, interrupt)))
    assert not worker_processes()


def test_short_trainings_start_no_worker(kuhn):
    before = worker_processes()
    for _ in Run(kuhn, oracle=DQN(steps=1000), iterations=3, evaluate=Evaluate((), regret=False)):
        assert worker_processes() <= before


def test_workers_start_once_they_would_have_paid_for_themselves():
    def decisions(count, seconds):
        run = spreading.Spreading()
        return [run.pays(count, seconds) for _ in range(100)]

    assert all(decisions(2, 3.0)) and decisions(2, 1.0)[:4] == [False, False, True, True]
    assert not any(decisions(2, 0.1) + decisions(1, 100.0))
    assert spreading.Spreading(latest=3.0).pays(2, 0.01)
    limit_threads(1)
    assert not any(decisions(2, 100.0))


def test_auto_takes_a_gpu_only_for_large_layers_and_batches(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)

    def chosen(name, spaces, hidden, rows):
        network = Network.random(spaces, hidden, np.random.default_rng(0))
        return find_device(name, batch_products(network, spaces, rows)).type

    wide, indexed = Spaces(600, 100), Spaces(100_000, 3, indexed=True)
    assert chosen("auto", wide, [64, 64], 256) == chosen("auto", indexed, [64, 64], 256) == "cpu"
    assert chosen("auto", Spaces(468, 3, indexed=True), [512] * 3, 2048) == "cuda"
    assert chosen("cuda", wide, [8], 8) == "cuda" and chosen("cpu", wide, [512] * 3, 2048) == "cpu"


def test_a_training_asks_for_the_device_that_suits_its_size(kuhn, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    asked, model = [], training.Model

    def stand_in(network, spaces, device):
        asked.append(device.type)
        return model(network, spaces, torch.device("cpu"))

    monkeypatch.setattr(training, "Model", stand_in)
    for learner in PPO(steps=1), PPO(steps=1, hidden=[512] * 3, batch_size=2048):
        respond(learner, kuhn, next(requests(kuhn)).others)
    assert asked == ["cpu", "cuda"]


def test_the_device_is_recorded(tmp_path):
    settings = jobs.config(*jobs.TABLE, "oracle=dqn", *jobs.LEARNER[:3], "iterations=1")
    jobs.run(settings, tmp_path / "run")
    points = map(json.loads, (tmp_path / "run/training.jsonl").read_text().splitlines())
    assert {point["device"] for point in points} == {"cpu"}
    assert load_run(tmp_path / "run").summary["devices"] == ["cpu"]
