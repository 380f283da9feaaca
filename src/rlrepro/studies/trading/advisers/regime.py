"""Phase one: a Transformer and VAE that sums up 100 path signatures in 8 numbers."""

import logging
import math

import numpy as np
import torch
from torch import Tensor, nn

from rlrepro import RunError
from rlrepro.studies.trading.advisers.seeding import seeded
from rlrepro.studies.trading.settings import RegimeSettings
from rlrepro.studies.trading.v1.trader.stored import LATENT, SEQUENCE, Setups

log = logging.getLogger(__name__)

ROWS, TERMS = SEQUENCE
POOL = 20  # rows that are averaged into each token
HALF_LIFE = 25  # rows: recent ones count for more, since the regime wanted is the present one


class Block(nn.Module):
    """A pre-norm Transformer layer whose queries may be fewer than its tokens."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(self, queries: Tensor, tokens: Tensor) -> Tensor:
        keys = self.norm(tokens)
        asked = keys if queries is tokens else self.norm(queries)
        mixed = queries + self.attention(asked, keys, keys, need_weights=False)[0]
        return mixed + self.feed_forward(mixed)


class RegimeEngine(nn.Module):
    """Reconstructs the scaled signatures themselves, as a level and a trend for each term.

    A target that the encoder made, such as its own hidden state, could be met by a constant.
    It reads every POOL-th row of signatures that have been `pooled`.
    """

    centre: Tensor
    spread: Tensor
    recency: Tensor
    positions: Tensor

    def __init__(self, width: int, training_rows: np.ndarray) -> None:
        super().__init__()
        self.embed = nn.Linear(TERMS, width)
        self.first, self.second = Block(width), Block(width)
        self.posterior = nn.Linear(width, 2 * LATENT)
        self.decoder = nn.Sequential(nn.Linear(LATENT, 32), nn.GELU(), nn.Linear(32, 2 * TERMS))
        nn.init.constant_(self.posterior.bias[LATENT:], -4.0)  # little noise until codes differ

        low, centre, high = np.quantile(training_rows, [0.16, 0.5, 0.84], axis=0)
        ago = torch.arange(ROWS - POOL, -1, -float(POOL))
        angles = ago[:, None] * 1000 ** -torch.linspace(0, 1, width // 2)
        buffers = {
            "centre": torch.tensor(centre),
            "spread": torch.tensor(np.where(high > low, (high - low) / 2, 1.0)),
            "recency": (-ago * math.log(2) / HALF_LIFE).softmax(dim=0),
            "positions": 0.3 * torch.cat([angles.sin(), angles.cos()], dim=1),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values.float())

    def sequences(self, signatures: np.ndarray, last: np.ndarray) -> Tensor:
        """The scaled sequences that end at the rows `last`. asinh tames their heavy tails."""
        ago = np.arange(ROWS - POOL, -1, -POOL)
        rows = torch.from_numpy(signatures[last[:, None] - ago])
        return ((rows.to(self.centre.device) - self.centre) / self.spread).asinh()

    def encode(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        """The posterior's mean and log variance. The second layer has one query: the summary."""
        tokens = self.embed(sequences) + self.positions
        tokens = self.first(tokens, tokens)
        summary = self.second((self.recency @ tokens)[:, None], tokens)[:, 0]
        mean, log_variance = self.posterior(summary).chunk(2, dim=1)
        return mean, log_variance.clamp(-12, 4)

    def error(self, codes: Tensor, sequences: Tensor) -> Tensor:
        """The squared error of reconstruction, summed over terms and averaged over rows."""
        level, trend = self.decoder(codes)[:, None].chunk(2, dim=2)
        time = torch.linspace(-1.5, 0.5, len(self.recency), device=codes.device)[:, None]
        return ((level + time * trend - sequences).square().sum(dim=2) @ self.recency).mean()


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL from the standard normal prior, in nats per sequence."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2


def pooled(signatures: np.ndarray, rows: int) -> np.ndarray:
    """The mean of each row and those before it, of which the first rows have fewer.

    >>> pooled(np.array([[1.0], [3.0], [7.0]]), 2).tolist()
    [[1.0], [2.0], [5.0]]
    """
    totals = signatures.cumsum(axis=0, dtype=float)
    totals[rows:] -= totals[:-rows].copy()
    counts = np.minimum(np.arange(1, len(totals) + 1), rows)
    return (totals / counts[:, None]).astype(np.float32)


def train_engine(setups: Setups, fold: int, settings: RegimeSettings, seed: int) -> RegimeEngine:
    rows = int(np.searchsorted(setups.signature_day, setups.days(fold, "training").stop))
    signatures, ends = pooled(setups.signatures, POOL), np.arange(ROWS - 1, rows)
    per_epoch = math.ceil(len(ends) / settings.batch_size)
    batches = settings.epochs * per_epoch if settings.epochs else settings.batches
    with seeded(seed, settings.device):
        engine = RegimeEngine(settings.width, signatures[:rows]).to(settings.device)
        optimizer = torch.optim.AdamW(engine.parameters(), fused=True)
        for batch in range(batches):
            if batch % per_epoch == 0:
                epoch = np.array_split(ends[torch.randperm(len(ends)).numpy()], per_epoch)
            warmed = min(1.0, 10 * (batch + 1) / batches)
            optimizer.param_groups[0]["lr"] = (
                settings.learning_rate * warmed * (1 - batch / batches)
            )
            sequences = engine.sequences(signatures, epoch[batch % per_epoch])
            mean, log_variance = engine.encode(sequences)
            codes = mean + torch.randn_like(mean) * (log_variance / 2).exp()
            loss = engine.error(codes, sequences) + settings.beta * divergence(mean, log_variance)
            if not loss.isfinite():
                raise RunError("the regime engine diverged; lower regime.learning_rate")
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(engine.parameters(), 5.0)
            optimizer.step()
            if (batch + 1) % max(1, batches // 5) == 0:
                log.info(
                    "Regime engine: batch %d of %d, loss %.1f", batch + 1, batches, loss.item()
                )
    return engine.eval()


@torch.no_grad()
def regime_vectors(engine: RegimeEngine, setups: Setups) -> np.ndarray:
    """Each setup's posterior mean. Those of the same half hour share one pass."""
    signatures = pooled(setups.signatures, POOL)
    rows, inverse = np.unique(setups.row, return_inverse=True)
    batch = 16 * POOL
    with seeded(0, engine.centre.device.type):
        means = [
            engine.encode(engine.sequences(signatures, rows[start : start + batch]))[0]
            for start in range(0, len(rows), batch)
        ]
    return torch.cat(means).cpu().numpy()[inverse]
