"""From settings to a run, and from a run to its folder, the terminal and wandb."""
