"""PGD's settings. The defaults learn well on one core; `PAPER` holds the values that the paper prints."""

from typing import Any, Literal

from hetenv.settings import Settings, setting

CODE, NOISE, CANDIDATES = 128, 64, 64  # numbers in the compressed state and the generator's seed; segments proposed
SEGMENT = 4  # steps


class PgdSettings(Settings):
    """The settings of `hetenv train pgd`, which `--learner` changes."""

    encoder: Literal["transformer", "self-attention", "none", "pca", "autoencoder", "cnn", "vit"] = setting(
        "transformer", "`transformer` has one query, the UAV's; `self-attention` is the paper's whole layer"
    )
    heads: int = setting(4, "Attention heads", ge=1, le=16)
    head_width: int = setting(24, "Numbers in each", ge=4, le=128)
    feed_forward: int = setting(256, "Width of the encoder's feed-forward layer", ge=8, le=4096)
    gan: bool = setting(True, "Whether the GAN guides exploration and trains the encoder")
    ddpg: bool = setting(True, "Without it, the GAN's better candidates are averaged; without both, plain imitation")
    pretraining: float = setting(0.15, "Share of the budget before the critic steers the actor", ge=0, le=1)
    imitation: float = setting(0.2, "Weight of `astar`'s action in the actor's loss after that", ge=0, le=100)
    capacity: int = setting(600_000, "Of the replay buffer", ge=10_000, le=5_000_000)
    batch: int = setting(512, "Transitions per update", ge=8, le=8192)
    lookahead: int = setting(3, "Steps of reward in the critic's target", ge=1, le=10)
    discount: float = setting(0.97, "γ", gt=0, lt=1)
    actor_rate: float = setting(1e-3, "Learning rate of the actor and the generator", gt=0, le=1)
    critic_rate: float = setting(1e-3, "The same of the critic, the discriminator and the encoder", gt=0, le=1)
    anneal: bool = setting(True, "Whether the learning rates fall to 0")
    target_interval: int = setting(5, "Updates between soft updates of the target networks", ge=1, le=1000)
    target_rate: float = setting(0.05, "τ", gt=0, le=1)
    first_noise: float = setting(0.06, "Variance of the exploration noise at the start", ge=0, le=1)
    last_noise: float = setting(0.01, "And at the end", ge=0, le=1)


PAPER: dict[str, Any] = {
    "encoder": "self-attention",
    "heads": 8,
    "head_width": 64,
    "feed_forward": 2048,
    "imitation": 0,
    "capacity": 100_000,
    "batch": 64,
    "lookahead": 1,
    "discount": 0.99,
    "target_rate": 0.005,
    "actor_rate": 5e-5,
    "critic_rate": 1e-4,
    "anneal": False,
    "first_noise": 0.2,
}
