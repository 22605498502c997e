"""Train PGD's three parts together."""

import copy
import math
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import polyak_update
from torch import nn

from benchmarks.training.pgd.encoders import ENCODERS, perceptron
from benchmarks.training.pgd.gan import Body, Gan, pull_towards
from benchmarks.training.pgd.probe import compression
from benchmarks.training.pgd.replay import Batch, Replay
from benchmarks.training.pgd.settings import CANDIDATES, NOISE, PgdSettings
from benchmarks.training.pgd.teacher import Teacher
from benchmarks.training.setup import TrainingSetup
from benchmarks.training.vec_env import TrainingVecEnv
from hetenv.core.entries import spans

_FLIGHTS, _ROUND, _FIRST_STEPS = 256, 16, 120  # steps and updates in a round; steps of demonstration before the first
_GUIDED, _KEPT = 8, 8  # flights that fly one of the GAN's candidates; candidates that pass its filter
_GAN_BATCH, _HIDDEN = 128, 192
_CLIP, _DECAY = 1.0, 1e-5  # of gradients; of the critic's last layer
_TAUGHT = 0.7  # of the steps, without a critic: left to itself, an imitator stalls and fills the replay with that
_STALLED = -0.6  # as observed: six steps
_CRITIC_WEIGHT = 0.5


class Networks(nn.Module):
    """Called, it is the policy."""

    def __init__(self, settings: PgdSettings, world: Any, inputs: np.ndarray) -> None:
        super().__init__()
        place = {
            name: slice(*np.searchsorted(inputs, (at.start, at.stop)).tolist())
            for name, at in spans(world.entries()).items()
        }
        self.encoder = ENCODERS[settings.encoder](settings, len(inputs), [place["points"], place["obstacles"]])
        code, reach = self.encoder.width, 20 * math.sqrt(world.nearest / 32)
        # The less an encoder learns for the actor, the deeper that is.
        depth = [_HIDDEN] * {"none": 3, "pca": 2, "autoencoder": 2}.get(settings.encoder, 1)
        self.actor = nn.Sequential(perceptron(code, *depth, 3), nn.Tanh())
        self.critic = nn.Sequential(
            nn.Linear(code + 3, _HIDDEN), nn.LayerNorm(_HIDDEN), nn.SiLU(), perceptron(_HIDDEN, _HIDDEN, 1)
        )
        self.gan = Gan(
            code,
            Body(
                place["speed"].start, place["climb"].start, place["obstacles"], reach, world.max_turn, world.max_climb
            ),
        )
        self.stalled = place["stalled"].start
        self.flies_candidates = settings.gan and not settings.ddpg
        self.register_buffer("inputs", torch.tensor(inputs))

    def value(self, code: Any, action: Any) -> Any:
        """The critic's value of each action in the state with this code."""
        return self.critic(torch.cat([code, 3 * action], -1))[..., 0]

    def decide(self, observations: Any, code: Any) -> Any:
        """The actions, (batch, 3): the actor's, or those of the generator's candidates if it flies them."""
        if not self.flies_candidates:
            return self.actor(code)
        segments = self.gan.propose(code, self.gan.seeds)
        # The discriminator's one favourite is often a segment that has fooled it.
        better = self.gan.merits(observations, code, segments).topk(CANDIDATES // 2, 1).indices
        return segments[:, :, 0].gather(1, better[..., None].expand(-1, -1, 3)).mean(1)

    def forward(self, observation: Any) -> Any:
        """The actions for a batch of whole observations; this is what is exported."""
        observations = observation[:, self.inputs]
        return self.decide(observations, self.encoder(observations))


class PgdLearner:
    """The `Learner` for PGD. `settings` are those of `PgdSettings`."""

    def __init__(self, setup: TrainingSetup, seed: int, device: Any, **settings: Any) -> None:
        torch.manual_seed(seed)
        self.settings = own = PgdSettings(**settings)
        self.vec_env, self._device = TrainingVecEnv(setup, _FLIGHTS), device
        self._teachers = [Teacher(part.envs) for part in self.vec_env.parts]
        self._replay = Replay(own.capacity, _FLIGHTS, len(setup.inputs), own.lookahead, own.discount, seed)
        self._nets = nets = Networks(own, self.vec_env.envs.settings, setup.inputs).to(device)
        last, self._updates = list(nets.critic[-1][-1].parameters()), 0
        acting = [*nets.actor.parameters(), *nets.gan.generator.parameters()]
        judging = [weights for weights in nets.parameters() if not any(weights is other for other in (*acting, *last))]
        groups = [{"params": acting}, {"params": judging}, {"params": last, "weight_decay": _DECAY}]
        self._weights = list(nets.parameters())
        self._optimiser = torch.optim.Adam(groups, fused=True)
        # Some flights explore little: noise would hide the places where the policy itself gets stuck.
        self._boldness = (1.7 * torch.rand(_FLIGHTS, 1, device=device) - 0.3).relu()
        self.vec_env.seed(seed)
        self._observations: Any = self.vec_env.reset()
        for _ in range(_FIRST_STEPS):
            self._collect(0.0, taught=1.0)
        nets.encoder.calibrate(self._tensor(self._replay.observations[: self._replay.added]))
        self._targets = copy.deepcopy(nets).requires_grad_(False)

    def _tensor(self, array: np.ndarray) -> Any:
        return torch.from_numpy(array).to(self._device, torch.float32)

    @torch.no_grad()
    def _collect(self, done: float, taught: float) -> None:
        """One step of every flight. The share `taught` of them follows the teacher, and the rest the policy."""
        own, nets, observations = self.settings, self._nets, self._tensor(self._observations)
        segments, code = np.concatenate([teacher() for teacher in self._teachers]), nets.encoder(observations)
        if nets.flies_candidates:  # one candidate each explores as well as the best of many, for far less
            actions = nets.gan.propose(code, torch.randn(len(code), 1, NOISE, device=self._device))[:, 0, 0]
        else:
            actions = nets.actor(code)
        teachers = self._tensor(segments[:, 0])
        actions = torch.where((torch.rand_like(teachers[:, :1]) < taught) & ~teachers.isnan(), teachers, actions)
        spread = math.sqrt(own.first_noise + done * (own.last_noise - own.first_noise))
        actions += spread * self._boldness * torch.randn_like(actions)
        if own.gan and own.ddpg and done > own.pretraining:
            guided = torch.randperm(len(code))[:_GUIDED]
            actions[guided] = self._best_candidates(observations[guided], code[guided])
        chosen, before = actions.clamp(-1, 1).cpu().numpy(), self._observations
        self._observations, rewards, ended, _ = self.vec_env.step(chosen)
        self._replay.add(before, segments, chosen, rewards, ended)

    def _best_candidates(self, observations: Any, code: Any) -> Any:
        """The first action of the segment that the critic likes best, of those that pass the filter."""
        gan = self._nets.gan
        segments = gan.propose(code, torch.randn(len(code), CANDIDATES, NOISE, device=self._device))
        kept = gan.merits(observations, code, segments).topk(_KEPT, 1).indices
        firsts = segments[:, :, 0].gather(1, kept[..., None].expand(-1, -1, 3))
        values = self._nets.value(code[:, None].expand(-1, _KEPT, -1), firsts)
        return firsts[torch.arange(len(code)), values.argmax(1)]

    def _update(self, rows: np.ndarray, done: float) -> None:
        own, nets, batch = self.settings, self._nets, Batch(*map(self._tensor, self._replay.batch(rows)))
        code, taught = nets.encoder(batch.observations), ~batch.segments[:, 0, 0].isnan()
        loss = nets.encoder.own_loss(batch.observations)
        steering = min(max(done - own.pretraining, 0) / 0.1, 1) * own.ddpg
        if not nets.flies_candidates:
            actions = nets.actor(code)
            misses = nn.functional.smooth_l1_loss(
                actions, batch.segments[:, 0].nan_to_num(), beta=0.05, reduction="none"
            )
            # Where the teacher's choices conflict, their median can be to stand still. The critic has to decide there.
            kept = own.imitation * (batch.observations[:, nets.stalled] < _STALLED)
            loss += ((1 + steering * (kept - 1)) * taught * misses.sum(1)).mean()
        if own.gan and taught.any():
            some = taught.nonzero()[: len(rows) if nets.flies_candidates else _GAN_BATCH, 0]
            loss += nets.gan.loss(batch.observations[some], code[some], batch.segments[some])
        if own.ddpg:
            with torch.no_grad():
                later = self._targets.encoder(batch.later)
                target = batch.returns + batch.onward * self._targets.value(later, self._targets.actor(later))
            errors = nets.value(code, batch.actions) - target
            loss += _CRITIC_WEIGHT * (batch.weights * nn.functional.huber_loss(errors, 0 * target, "none", 3.0)).mean()
            self._replay.reprioritise(rows, errors.detach().cpu().numpy())
            if steering:
                loss -= steering * pull_towards(lambda tried: nets.value(code.detach(), tried).mean(), actions)
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, _CLIP, foreach=True)
        self._optimiser.step()
        self._updates += 1
        if own.ddpg and self._updates % own.target_interval == 0:
            polyak_update(nets.parameters(), self._targets.parameters(), own.target_rate)

    def advance(self, done: float) -> int:
        """Fly and learn briefly, with the share `done` of the budget spent. Returns the decisions taken."""
        own = self.settings
        for group, rate in zip(
            self._optimiser.param_groups, (own.actor_rate, own.critic_rate, own.critic_rate), strict=True
        ):
            group["lr"] = rate * (1.01 - done * own.anneal)
        for _ in range(_ROUND):
            self._collect(done, taught=max(1 - 2 * done / max(own.pretraining, 1e-9), 0.0 if own.ddpg else _TAUGHT))
        for rows in self._replay.draw(_ROUND, own.batch):
            self._update(rows, done)
        return _ROUND * _FLIGHTS

    def policy(self) -> Any:
        """A copy of the networks on the CPU."""
        return copy.deepcopy(self._nets).cpu()

    def state(self) -> dict[str, Any]:
        """The weights and the optimisers' state, for a checkpoint."""
        return {name: part.state_dict() for name, part in self._parts().items()}

    def restore(self, state: dict[str, Any]) -> None:
        """The replay buffer is not kept: it starts again from demonstrations."""
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        return {"networks": self._nets, "targets": self._targets, "optimiser": self._optimiser}

    def facts(self, policy: Any) -> dict[str, Any]:
        """Its settings, and how well its encoder compresses."""
        rows = slice(min(self._replay.added, len(self._replay.segments)))
        probed = compression(policy.encoder, self._replay.observations[rows], self._replay.segments[rows, 0])
        return {"learner": self.settings.model_dump(), **probed}
