"""Phase two: three sub-agents that choose size, stop and target for a high Sortino ratio.

Every choice's outcome is known for a training setup, so the ratio under the sub-agents'
probabilities is computed exactly and climbed by its gradient, with no sampling.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from rlrepro.studies.trading.advisers.seeding import seeded
from rlrepro.studies.trading.settings import RiskSettings
from rlrepro.studies.trading.trader.book import SIZES, STOPS, TARGETS, Setups
from rlrepro.studies.trading.trader.ledger import net_return

INPUTS = 40
FLOOR_UNITS = 3  # the downside of trading every setup at this size is added to the objective's
INPUT_NOISE = 0.5  # in deviations of each input
ENTROPY = 0.005


class RiskEnsemble(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, training_inputs: Tensor, hidden: int = 128) -> None:
        super().__init__()
        self.agents = nn.ModuleList(
            nn.Sequential(nn.Linear(INPUTS, hidden), nn.ReLU(), nn.Linear(hidden, len(choices)))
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


def outcomes(setups: Setups) -> np.ndarray:
    """Net returns in percent, with the shape (setup, stop, target)."""
    direction, entry = setups.direction[:, None, None], setups.open[setups.bar + 1, None, None]
    return 100 * net_return(direction, entry, setups.exit_price, setups.costs).astype(np.float32)


def sized_moments(
    probabilities: list[Tensor], returns: Tensor, squares: Tensor
) -> tuple[Tensor, Tensor]:
    """Each setup's E[size * return] and E[size² * square], over independent choices."""
    size, stop, target = probabilities
    units = torch.tensor(SIZES).to(size)
    exit_choice = stop[:, :, None] * target[:, None, :]
    mean = (size @ units) * (exit_choice * returns).sum(dim=(1, 2))
    return mean, (size @ units**2) * (exit_choice * squares).sum(dim=(1, 2))


def expected_sortino(probabilities: list[Tensor], returns: Tensor, floor: float = 0.0) -> Tensor:
    """E[size * r] / sqrt(E[min(size * r, 0)²] + floor), over setups and independent choices."""
    mean, downside = sized_moments(probabilities, returns, returns.clamp(max=0) ** 2)
    return mean.mean() / (downside.mean() + floor).clamp(min=1e-12).sqrt()


def _fit(
    inputs: Tensor, returns: Tensor, training: Tensor, validation: Tensor, settings: RiskSettings
) -> tuple[RiskEnsemble, int]:
    """The ensemble after its best epoch on validation, and that epoch."""
    ensemble = RiskEnsemble(inputs[training]).to(inputs.device)
    optimizer = torch.optim.AdamW(ensemble.parameters(), settings.learning_rate)
    # The plain ratio is unbounded: it is highest for a few memorised winners and size 0 elsewhere.
    floor = FLOOR_UNITS**2 * float((returns[training].clamp(max=0) ** 2).mean())
    best, best_epoch, weights = -np.inf, 0, ensemble.state_dict()
    for epoch in range(1, settings.epochs + 1):
        for rows in training[torch.randperm(len(training))].split(settings.batch_size):
            noise = INPUT_NOISE * ensemble.spread * torch.randn_like(inputs[rows])
            probabilities = ensemble(inputs[rows] + noise)
            entropy = sum(torch.special.entr(p + 1e-8).sum(dim=1).mean() for p in probabilities)
            gain = expected_sortino(probabilities, returns[rows], floor) + ENTROPY * entropy
            optimizer.zero_grad()
            (-gain).backward()
            optimizer.step()
        choices = ensemble.choose(inputs[validation])
        if (score := float(expected_sortino(choices, returns[validation], floor))) > best:
            best, best_epoch, weights = score, epoch, copy.deepcopy(ensemble.state_dict())
    ensemble.load_state_dict(weights)
    return ensemble, best_epoch


def train_ensemble(
    setups: Setups, fold: int, vectors: np.ndarray, settings: RiskSettings
) -> tuple[RiskEnsemble, np.ndarray, dict[str, float]]:
    """The ensemble, a proposal for every setup (indices of the choices), and its scores.

    Each quarter of the training setups gets its proposals from an ensemble fitted on the other
    three. Otherwise the policy would learn to trust advice that had seen the outcomes.
    """
    training, validation = (
        torch.from_numpy(setups.within(fold, period)) for period in ("training", "validation")
    )
    with seeded(settings.seed, settings.device):
        inputs = torch.tensor(risk_inputs(setups, vectors), device=settings.device)
        returns = torch.tensor(outcomes(setups), device=settings.device)
        ensemble, epoch = _fit(inputs, returns, training, validation, settings)
        choices = ensemble.choose(inputs)
        for held_out in training.chunk(4):
            others = training[~torch.isin(training, held_out)]
            stand_in, _ = _fit(inputs, returns, others, validation, settings)
            for choice, blind in zip(choices, stand_in.choose(inputs[held_out]), strict=True):
                choice[held_out] = blind
    checks = {"parameters": sum(w.numel() for w in ensemble.parameters()), "epoch": float(epoch)}
    for name, rows in {"training": training, "validation": validation}.items():
        checks[f"{name}_sortino"] = float(
            expected_sortino([c[rows] for c in choices], returns[rows])
        )
    return ensemble, torch.stack([c.argmax(dim=1) for c in choices], dim=1).cpu().numpy(), checks
