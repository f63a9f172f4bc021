"""What other libraries call our settings. docs/other-libraries.md shows this table."""

TABLE = (  # ours, Stable-Baselines3's, CleanRL's, and how ours differs
    ("game", "env", "env_id", "Write `gym:ID`"),
    ("frames", "total_timesteps", "total_timesteps", ""),
    ("games", "n_envs", "num_envs", ""),
    ("learning_rate", "learning_rate", "learning_rate", "It decays; see `rate_decay_frames`"),
    ("discount", "gamma", "gamma", ""),
    ("batch_size", "batch_size", "batch_size", ""),
    ("replay_frames", "buffer_size", "buffer_size", ""),
    ("warmup_frames", "learning_starts", "learning_starts", "Random play is `random_frames`"),
    ("frames_per_update", "train_freq", "train_frequency", "Counted over all games"),
    ("frames_per_update", "gradient_steps", "", "Lower it for more updates"),
    ("target_sync_updates", "target_update_interval", "target_network_frequency", "In updates"),
    ("target_blend", "tau", "tau", ""),
    ("n_step", "n_steps", "n_step", ""),
    ("epsilon_start", "exploration_initial_eps", "start_e", ""),
    ("epsilon_end", "exploration_final_eps", "end_e", ""),
    ("epsilon_decay_frames", "exploration_fraction", "exploration_fraction", "In frames"),
    ("priority_exponent", "", "prioritized_replay_alpha", "With `prioritised`"),
    ("importance_start", "", "prioritized_replay_beta", "With `prioritised`"),
    ("bins", "", "n_atoms", "With `--loss c51`"),
    ("hidden_units", "net_arch", "", "One layer"),
    ("features", "features_extractor_class", "", "The name of a registered part"),
    ("optimiser", "optimizer_class", "", "`adam`, `rmsprop`, `sgd` or your own"),
    ("out", "tensorboard_log", "exp_name", "The run's folder"),
)
IN_PAPERS = {"lr": "learning_rate", "epsilon": "epsilon_start", "steps": "frames", "gray": "grey"}
IN_PAPERS |= {"optimizer": "optimiser", "prioritized": "prioritised", "per": "prioritised"}


def ours_for(name: str) -> str | None:
    theirs = {other: ours for ours, *others, _ in TABLE for other in others if other != ours}
    return (theirs | IN_PAPERS).get(name) if name else None
