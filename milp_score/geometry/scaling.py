"""Give columns comparable sizes. This affects speed only, never the truth of a bound."""

from dataclasses import dataclass

import numpy as np

from milp_score.base import RELIABLE, Booleans, Floats

SAMPLE_ROWS = 2048
_CONFINED = 1e-3


@dataclass(frozen=True, eq=False)
class Scaling:
    """The linear map from a row x to `(x - shift * x[anchor]) / spread`.

    Medians keep one outlier from flattening the other rows, and keep equal values equal. The
    anchor is a constant column, if there is one, so that `shift` centres the others.
    """

    shift: Floats
    spread: Floats
    anchor: int

    def apply(self, rows: Floats) -> Floats:
        """Map (d, n) rows."""
        scaled = self.shift[:, None] * rows[self.anchor]
        np.subtract(rows, scaled, out=scaled)
        scaled /= self.spread[:, None]
        return scaled

    def forward(self, vector: Floats) -> Floats:
        """Return the vector that gives the mapped rows the same index."""
        scaled = vector * self.spread
        scaled[self.anchor] += vector @ self.shift * self.spread[self.anchor]
        return scaled

    def backward(self, scaled: Floats) -> Floats:
        """Invert `forward` on a vector, or on each row of a matrix."""
        vector = scaled / self.spread
        vector[..., self.anchor] -= vector @ self.shift
        return vector


def scaling_of(
    rows: Floats, walls: Floats | None = None, may_anchor: Booleans | bool = True
) -> Scaling:
    """Choose a scaling from a sample of (d, n) rows, of either sign, and their space's walls."""
    sample = rows[:, :: -(-rows.shape[1] // SAMPLE_ROWS) or 1] if rows.size else np.eye(len(rows))
    sizes = np.abs(sample)
    (constant,) = ((sizes == sizes[:, :1]).all(axis=1) & (sizes[:, 0] > 0) & may_anchor).nonzero()
    anchor, centre, level = 0, np.zeros(len(rows)), 1.0
    if len(constant):
        anchor = int(constant[-1])
        level = float(sample[anchor, 0])
        sample = sample * (sample[anchor] / level)
        centre = np.sort(sample, axis=1)[:, sample.shape[1] // 2]
        centre[anchor] = 0.0
        sizes = np.abs(sample - centre[:, None])
    sizes.sort(axis=1)
    negligible = (sizes <= RELIABLE * np.abs(centre)[:, None]).sum(axis=1)
    spread = sizes[np.arange(len(sizes)), (negligible + sizes.shape[1] - 1) // 2]
    for idle in (negligible == sizes.shape[1]).nonzero()[0]:
        spread[idle] = abs(centre[idle]) or np.abs(rows[idle]).max(initial=0.0) or 1.0
    if walls is not None and (reach := _reach_within(walls)) is not None:
        # A column whose bounds would leave a sliver of the sphere is divided by more.
        least = spread[0] / np.maximum(reach, 1e-150)
        if len(constant) and spread[anchor] < _CONFINED * least[anchor]:
            return scaling_of(rows, walls, may_anchor=False)
        least[constant[-1:]] = 0.0  # its coefficient absorbs the shift, which must not grow
        spread = np.maximum(spread, least)
    return Scaling(centre / level, np.maximum(spread, 1e-290), anchor)


def _reach_within(walls: Floats) -> Floats | None:
    """Return the largest size that its bounds allow each entry, relative to a positive first."""
    if walls.shape[1] < 2:
        return None
    walls = walls[:, np.count_nonzero(walls[1:], axis=0) <= 1]
    if walls.shape[1] < 2 or walls[1:, 0].any() or walls[0, 0] < 0:
        return None
    with np.errstate(all="ignore"):
        ends = -walls[0] / walls
    low = np.where(walls > 0, ends, -np.inf).max(axis=1)
    high = np.where(walls < 0, ends, np.inf).min(axis=1)
    return np.append(np.inf, np.maximum(-low, high)[1:])


def normalise(rows: Floats) -> Floats:
    """Divide (d, n) rows by their lengths, in place, and return those. Zero rows keep length 1."""
    lengths = np.sqrt(np.einsum("ji,ji->i", rows, rows))
    if len(lengths) and not 1e-140 < lengths.min() <= lengths.max() < 1e140:
        extreme = np.flatnonzero(~((lengths > 1e-140) & (lengths < 1e140)))
        exact = np.hypot.reduce(rows[:, extreme], axis=0, initial=0.0)
        lengths[extreme] = np.where(exact > 0, exact, 1.0)
    rows /= lengths
    return lengths
