"""A view whose encoder is open, and whose passes have been chosen."""

from dataclasses import dataclass
from functools import cached_property

from noneof.detector.config.settings import View
from noneof.detector.encoding.encoder import Encoding
from noneof.detector.encoding.passes import PLAIN, Pass
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.detector.pooling.features import ViewFeatures
from noneof.detector.pooling.layers import pool
from noneof.scorers.base import Scorer, needs_logits


@dataclass(frozen=True)
class MaskMerging:
    """Whether a view's masks run as their mean, and how well that agreed with running each."""

    folded: bool
    correlation: float | None


@dataclass(frozen=True)
class OpenView:
    settings: View
    encoder: TransformerEncoder
    passes: tuple[Pass, ...] = (PLAIN,)
    merging: MaskMerging | None = None

    @cached_property
    def scorer(self) -> Scorer:
        return self.settings.scorer.create()

    @property
    def parts(self) -> list[str]:
        wanted = self.settings.modalities
        return [part for part in self.encoder.parts if wanted is None or part in wanted]

    @property
    def widths(self) -> list[int]:
        return list(map(self.encoder.width, self.parts))

    def pool(self, encoding: Encoding) -> ViewFeatures:
        """What the view keeps of one pass."""
        return ViewFeatures(
            pool(encoding, self.settings.pooling, self.parts),
            encoding.logits if needs_logits(self.scorer) else None,
            encoding.head_input if self.scorer.reads == "head_input" else None,
        )
