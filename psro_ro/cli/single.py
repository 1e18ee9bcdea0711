"""One run, watched in the terminal."""

import shlex
from pathlib import Path

from omegaconf import DictConfig

from psro_ro.cli import internals
from psro_ro.cli.composer import continuing, plain_config, typed_command
from psro_ro.runs.console import LiveView, plain_console, show_results
from psro_ro.runs.folder import check_folder
from psro_ro.runs.job import Place, execute, prepare
from psro_ro.runs.stored import load_run
from psro_ro.runs.wandb_log import sync_hint
from psro_ro.support.commands import printable, send_notices


def single(composed: DictConfig) -> int:
    config, folder = plain_config(composed), Path(str(composed.hydra.run.dir))
    # Hydra makes the folder and may log to it, so whatever can be refused is refused first.
    run = prepare(config)
    place = Place(folder.absolute(), shlex.join(typed_command()), origin=Path.cwd())
    check_folder(folder, config, run.game.fingerprint)
    if composed.hydra.job_logging.root:
        send_notices(lambda _: None, also_to_root=True)  # Hydra's handlers show them instead
    from psro_ro.cli.ahead import compiling_ahead  # with numba, which a refusal does without

    console = plain_console()
    view = LiveView(console, config.title())
    try:
        with compiling_ahead(run):
            internals.run(composed, lambda _: execute(config, run, place, view))
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(continuing("hydra.run.dir", folder))
        raise
    finally:
        view.close()
    show_results(console, load_run(folder, run.game))
    if hint := sync_hint(folder):
        console.print(hint)
    console.print(printable(f"Run folder: {folder}"))
    return 0
