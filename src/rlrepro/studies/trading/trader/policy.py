"""The network of models that were trained on Setups-v0, whose files import it from this path."""

from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

STRUCTURE, TACTICAL, LATENT = (48, 8), (60, 7), 8
PARTS = {  # of an observation
    "structure": slice(0, 384),
    "tactical": slice(384, 804),
    "regime": slice(804, 812),
    "levels": slice(812, 816),
    "proposal": slice(816, 819),
    "portfolio": slice(819, 824),
    "draw": slice(824, 825),
}
HIDDEN = 256
MASKS = 512


class MatrixEncoder(nn.Module):
    """Four learned averages over time of each column, then a dense layer.

    They start as the last row and three ever longer memories. A dense layer on the whole matrix
    would have ten weights for each training setup.
    """

    def __init__(self, shape: tuple[int, int], outputs: int) -> None:
        super().__init__()
        self.shape = shape
        ago = torch.arange(shape[0] - 1, -1, -1.0)
        self.attention = nn.Parameter(-ago / torch.tensor([[0.1], [2.0], [8.0], [32.0]]))
        self.dense = nn.Linear(4 * shape[1], outputs)

    def forward(self, flat: Tensor) -> Tensor:
        columns = flat.unflatten(1, self.shape).transpose(1, 2)
        return self.dense((columns @ self.attention.softmax(dim=1).T).flatten(1)).tanh()


class SharedNetwork(nn.Module):
    """Gives four logits (skip and take, for each gate) and the critic's features.

    Dropout masks come from a bank drawn with the run's seed, and the observation's `draw` picks
    one. So PPO's update sees the mask that chose the action, and its ratios start at 1.
    """

    latent_dim_pi = 4
    latent_dim_vf = 32
    masks: Tensor

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.encoders = nn.ModuleDict(
            {
                "structure": MatrixEncoder(STRUCTURE, 64),
                "tactical": MatrixEncoder(TACTICAL, 48),
                "regime": nn.Sequential(nn.Linear(LATENT, 16), nn.Tanh()),
                "levels": nn.Sequential(nn.Linear(4, 8), nn.Tanh()),
            }
        )
        self.shared = nn.Sequential(nn.Linear(136, HIDDEN), nn.ReLU())
        self.gate_one = nn.Linear(HIDDEN, 2)
        self.gate_two = nn.Sequential(nn.Linear(2 + 8, 32), nn.Tanh(), nn.Linear(32, 2))
        self.critic = nn.Sequential(nn.Linear(HIDDEN + 8, self.latent_dim_vf), nn.Tanh())
        self.keep = 1 - dropout
        self.register_buffer("masks", torch.rand(MASKS, HIDDEN) < self.keep)

    def hidden(self, observation: Tensor) -> Tensor:
        parts = [encode(observation[:, PARTS[name]]) for name, encode in self.encoders.items()]
        return self.shared(torch.cat(parts, dim=1))

    def judge(self, first: Tensor, observation: Tensor) -> Tensor:
        """Gate two's logits, from gate one's probabilities, the proposal and the portfolio."""
        return self.gate_two(torch.cat([first.detach(), _trade(observation)], dim=1))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(observation)
        mask = self.masks[(observation[:, PARTS["draw"].start] * MASKS).long() % MASKS]
        first = self.gate_one(hidden * mask / self.keep)
        logits = torch.cat([first, self.judge(first.softmax(dim=1), observation)], dim=1)
        return logits, self.critic(torch.cat([hidden, _trade(observation)], dim=1))

    def forward_actor(self, observation: Tensor) -> Tensor:
        return self.forward(observation)[0]

    def forward_critic(self, observation: Tensor) -> Tensor:
        return self.forward(observation)[1]


def _trade(observation: Tensor) -> Tensor:
    return observation[:, PARTS["proposal"].start : PARTS["portfolio"].stop]


class GatedPolicy(ActorCriticPolicy):
    """Training samples both votes. A deterministic decision applies the gates.

    Gate one passes when the mean probability of taking, over `passes` dropout passes, is at
    least `confidence`. With `passes=0` it is one pass without dropout.
    """

    mlp_extractor: Any

    def __init__(
        self,
        *args: Any,
        dropout: float = 0.2,
        passes: int = 50,
        confidence: float = 0.65,
        **kwargs: Any,
    ) -> None:
        if not (0 <= dropout < 1 and 0 <= confidence <= 1 and passes in range(MASKS + 1)):
            raise ValueError(
                f"dropout must be in [0, 1), confidence in [0, 1] and passes in 0 to {MASKS}"
            )
        self.dropout, self.passes, self.confidence = dropout, passes, confidence
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor = SharedNetwork(self.dropout)
        self.action_net = nn.Identity()
        self.value_net = nn.Linear(SharedNetwork.latent_dim_vf, 1)
        self.optimizer = self.optimizer_class(
            self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs}
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"dropout": self.dropout, "passes": self.passes, "confidence": self.confidence}
        return super()._get_constructor_parameters() | own

    def probabilities(self, observation: Tensor) -> Tensor:
        """Each gate's probability of taking the setup, with the shape (batch, 2)."""
        network = self.mlp_extractor
        hidden = network.hidden(observation)[:, None]
        if self.passes:
            hidden = hidden * network.masks[: self.passes] / network.keep
        first = network.gate_one(hidden).softmax(dim=2).mean(dim=1)
        second = network.judge(first, observation).softmax(dim=1)
        return torch.stack([first[:, 1], second[:, 1]], dim=1)

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        if not deterministic:
            return super()._predict(observation, deterministic)
        needed = torch.tensor([self.confidence, 0.5], device=self.device)
        return (self.probabilities(observation.float()) >= needed).long()
