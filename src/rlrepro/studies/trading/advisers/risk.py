"""Phase two: the risk ensemble's size, stop and target for a high Sharpe ratio.

The three sub-agents climb E[x - x² / 2k], where x is a trade's size times its return. That is
highest for sizes in proportion to E[r] / E[r²], which also give the highest Sharpe ratio. Unlike
the Sortino ratio it does not favour long shots.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from rlrepro.studies.trading.advisers.seeding import seeded
from rlrepro.studies.trading.settings import SizingSettings
from rlrepro.studies.trading.v1.trader.stored import FIXED_PROPOSAL, SIZES, STOPS, TARGETS, Setups

INPUTS = 40
HIDDEN = 24
PARTS = 3
TOLERANCE = 6.0  # k, in typical returns: a trade whose mean is half its size gets 3 units
HEAD_START = 1.0  # of the fixed choices, in logits


class RiskEnsemble(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, training_inputs: Tensor) -> None:
        super().__init__()
        self.agents = nn.ModuleList(
            nn.Sequential(nn.Linear(INPUTS, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, len(choices)))
            for choices in (SIZES, STOPS, TARGETS)
        )
        spread = training_inputs.std(dim=0)
        self.register_buffer("centre", training_inputs.mean(dim=0))
        self.register_buffer("spread", torch.where(spread > 1e-6, spread, 1.0))

    def forward(self, inputs: Tensor) -> list[Tensor]:
        """The probabilities of each size, stop and target."""
        scaled = ((inputs - self.centre) / self.spread).clamp(-5, 5)
        return [agent(scaled).softmax(dim=1) for agent in self.agents]

    @torch.no_grad()
    def choose(self, inputs: Tensor) -> list[Tensor]:
        """All probability on each sub-agent's likeliest choice."""
        return [nn.functional.one_hot(p.argmax(dim=1), p.shape[1]).to(p) for p in self(inputs)]


def risk_inputs(setups: Setups, vectors: np.ndarray) -> np.ndarray:
    parts = [
        vectors,
        setups.structure[:, -1],
        setups.tactical[:, -1],
        setups.levels,
        setups.context,
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def utility(probabilities: list[Tensor], returns: Tensor) -> Tensor:
    """The mean of x - x² / 2k over setups and independent choices."""
    size, stop, target = probabilities
    units = torch.tensor(SIZES).to(size)
    exit_choice = stop[:, :, None] * target[:, None, :]
    mean = (size @ units) * (exit_choice * returns).sum(dim=(1, 2))
    square = (size @ units**2) * (exit_choice * returns**2).sum(dim=(1, 2))
    return (mean - square / (2 * TOLERANCE)).mean()


def _fit(
    inputs: Tensor, returns: Tensor, training: Tensor, validation: Tensor, settings: SizingSettings
) -> RiskEnsemble:
    """It starts from the fixed size and exits, and ends at its best epoch on validation."""
    ensemble = RiskEnsemble(inputs[training])
    entries: list[Tensor] = []
    with torch.no_grad():
        for agent, fixed in zip(ensemble.agents, FIXED_PROPOSAL, strict=True):
            entry, _, last = agent.children()
            last.get_parameter("weight").mul_(0.1)
            last.get_parameter("bias").zero_()[fixed] = HEAD_START
            entries.append(entry.get_parameter("weight"))
    optimizer = torch.optim.Adam(ensemble.parameters(), settings.learning_rate, fused=True)
    best, weights = -np.inf, ensemble.state_dict()
    for _ in range(settings.epochs):
        for rows in training[torch.randperm(len(training))].split(settings.batch_size):
            # Group lasso: most of the 40 inputs are noise, and a few thousand setups are few.
            used = torch.stack(entries).norm(dim=1).sum()
            loss = settings.sparsity * used - utility(ensemble(inputs[rows]), returns[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        score = float(utility(ensemble.choose(inputs[validation]), returns[validation]))
        if score > best:
            best, weights = score, copy.deepcopy(ensemble.state_dict())
    ensemble.load_state_dict(weights)
    return ensemble


def propose(
    setups: Setups, fold: int, vectors: np.ndarray, settings: SizingSettings, seed: int
) -> np.ndarray:
    """Each setup's size, stop and target, as indices of the choices.

    Three ensembles each leave out a third of the training setups, and advise on that third. So
    the gates learn how good the advice really is. Later setups get the mean of all three.
    """
    training, validation = (
        torch.from_numpy(setups.within(fold, period)) for period in ("training", "validation")
    )
    with seeded(seed, "cpu"):
        inputs, returns = (
            torch.tensor(risk_inputs(setups, vectors)),
            torch.tensor(setups.outcomes()),
        )
        returns = returns / returns[training][:, *FIXED_PROPOSAL[1:]].square().mean().sqrt()
        shares = torch.full((PARTS, len(inputs), 1), 1 / PARTS)
        opinions = []
        for part, held_out in enumerate(training.chunk(PARTS)):
            others = training[~torch.isin(training, held_out)]
            shares[:, held_out] = 0
            shares[part, held_out] = 1
            ensemble = _fit(inputs, returns, others, validation, settings)
            with torch.no_grad():
                opinions.append(ensemble(inputs))
        size, stop, target = (
            (shares * torch.stack(opinion)).sum(dim=0) for opinion in zip(*opinions, strict=True)
        )
        # To skip is for the gates, and a size of 0 would teach them nothing.
        units = (size @ torch.tensor(SIZES).to(size)).round().long().clamp(min=1)
    return torch.stack([units, stop.argmax(dim=1), target.argmax(dim=1)], dim=1).numpy()
