"""Select blocks of correlated features, and classify with a block-diagonal discriminant."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from .._checks import check_choice, check_count
from .._threads import check_workers
from ..blocks.skeleton import Skeleton, bootstrap_skeleton, check_block_size
from ..blocks.strength import (
    LAWS,
    BlockStrength,
    check_blocks,
    contiguous,
    inflation,
    log_tails,
    separate,
)
from ..detection.groups import Groups
from ..detection.samples import as_floats
from ..jobs.driver import Driver
from ..kernels.weights import AUTO, FEWEST_TO_STANDARDISE, NEVER
from ..selection.rules import Rule, select
from ..selection.two_class import Moments, class_moments, contrast
from .base import Discriminant, PairwiseClassifier, Samples, check_estimator_rule, class_pairs
from .threshold import check_standardize

SIGNIFICANT = math.log(0.05)


def standardised(strength: BlockStrength, n: int, law: str, mode: int) -> NDArray[np.float64]:
    """Return log p-values after genomic control: S² is scaled so that its mean is the null's."""
    raw, tested = strength.log_pvalue, strength.df > 0
    if mode == NEVER or tested.sum() < (FEWEST_TO_STANDARDISE if mode == AUTO else 2) or not raw.any():
        return raw
    scaled = strength.statistic / inflation(strength.statistic, strength.df, n, law)
    log_p = log_tails(scaled, strength.df, n, law)
    # Scaled, an inflated null has log p-values of variance 1, and rare signals add to that. Signal
    # everywhere bunches them, which would leave Higher Criticism no excess to find.
    bunched = log_p[tested].var() < 1
    return raw if mode == AUTO and bunched and np.median(raw[tested]) < SIGNIFICANT else log_p


def select_blocks(
    log_p: NDArray[np.float64], tested: NDArray[np.bool_], rule: Rule
) -> NDArray[np.bool_]:
    """Return the rule's choice among the blocks that are `tested`; the others are constant."""
    chosen = tested.copy()
    if tested.sum() > (0 if rule.alpha0 is None else 1):  # A method always takes the best block.
        found = select(log_p[tested], rule.name, alpha0=rule.alpha0, level=rule.level, kind="logp")
        chosen[tested] = found.mask
    return chosen


def block_discriminant(
    first: Moments, second: Moments, blocks: Groups, chosen: NDArray[np.bool_], directions: NDArray[Any]
) -> Discriminant:
    """Sum the chosen blocks' linear discriminants, and add the log ratio of the classes' sizes."""
    taken, width = np.repeat(chosen, blocks.lengths), first.sums.shape[1]
    members = np.asarray(blocks.order)[taken]
    features = np.unique(members[contrast(first, second).spread[members] != 0])
    coef = np.bincount(members, directions[taken], width)[features].astype(np.float64)
    midpoint = (first.mean + second.mean)[features] / 2
    return Discriminant(features, coef, math.log(second.size / first.size) - float(coef @ midpoint))


class BlockHCClassifier(PairwiseClassifier):
    """A linear classifier on the blocks of correlated features that Higher Criticism selects.

    It predicts by the sign of log(n1/n0) + Σ (x − m)′Σ̂⁻¹d over the selected blocks, where m lies
    midway between the class means, d is their difference and Σ̂ the block's pooled covariance.

    Parameters
    ----------
    block_size : int
        The most features in a block, for `fasthc.blocks.find_blocks` to run on the training data.
        By default 10, or n/4 if that is less; n counts the samples of the two smallest classes.
    blocks : array_like or mapping
        Blocks to use instead, such as pathways, as `fasthc.blocks.block_strength` takes them.
    rule, alpha0, level
        As for `HCClassifier`, applied to the blocks' p-values. The default is bHC.
    standardize : bool or "auto"
        Whether the blocks' scores are scaled so that their mean is the null's, which presumes that most
        are noise. On real data, HC otherwise tends to take all that `alpha0` allows. ``"auto"`` does so
        for a method, from 100 blocks up, unless nearly all of them seem to carry signal.
    law : {"f", "chi2"}
        As for `fasthc.blocks.block_strength`.
    random_state : int, Generator or RandomState
        Seeds the bootstrap that finds the blocks.
    workers : int
        Threads for finding them; −1 uses every core.

    Attributes
    ----------
    blocks_ : the blocks, in a form that `blocks` takes.
    skeleton_ : the graph that was cut into them; None if they were given, or are single features.
    strength_ : the result of `block_strength`; its `labels` name the blocks in the next two.
    pvalues_ : each block's p-value, standardised if that applies.
    block_support_ : whether each block is selected.
    classes_, coef_, intercept_, support_ : the labels, the linear rule and the selected features.

    With more than two classes the blocks are shared, and `strength_`, `pvalues_`, `block_support_`,
    `coef_` and `intercept_` have an entry for each pair of classes: (0, 1), (0, 2), …, (1, 2), ….

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = BlockHCClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        block_size: int | None = None,
        blocks: Any = None,
        rule: str = "hc2008",
        alpha0: float = 0.1,
        standardize: bool | str = "auto",
        *,
        level: float | None = None,
        law: str = "f",
        random_state: Any = None,
        workers: int = -1,
    ) -> None:
        self.block_size = block_size
        self.blocks = blocks
        self.rule = rule
        self.alpha0 = alpha0
        self.standardize = standardize
        self.level = level
        self.law = law
        self.random_state = random_state
        self.workers = workers

    def _fit_pairs(self, X: NDArray[Any], samples: Samples) -> Iterable[Discriminant]:
        rule = check_estimator_rule(self.rule, self.alpha0, self.level)
        standardize = check_standardize(self.standardize, rule)
        law = check_choice("law", self.law, LAWS)
        X = contiguous(as_floats(X))
        moments = [class_moments(X, rows) for rows in samples]
        fewest = sum(sorted(map(len, samples))[:2])  # In a pair of classes.
        self.skeleton_, self.blocks_ = self._find_blocks(X, samples, fewest)
        blocks, fits, rules = check_blocks(self.blocks_, X.shape[1], fewest), [], []
        for a, b in class_pairs(len(samples)):
            strength, directions = separate(
                X, [samples[a], samples[b]], [moments[a], moments[b]], blocks, law
            )
            log_p = standardised(strength, moments[a].size + moments[b].size, law, standardize)
            chosen = select_blocks(log_p, strength.df > 0, rule)
            fits.append((strength, np.exp(log_p), chosen))
            rules.append(block_discriminant(moments[a], moments[b], blocks, chosen, directions))
        found: Any = fits[0] if len(fits) == 1 else map(np.array, zip(*fits, strict=True))
        self.strength_, self.pvalues_, self.block_support_ = found
        return rules

    def _find_blocks(self, X: NDArray[Any], samples: Samples, n: int) -> tuple[Skeleton | None, Any]:
        seed = self.random_state
        check_workers(self.workers)
        if isinstance(seed, numbers.Integral):
            seed = check_count("random_state", seed, 0, 2**128)
        elif not isinstance(seed, np.random.Generator | np.random.RandomState | None):
            raise ValueError(f"random_state = {seed!r} is not an integer, a Generator or a RandomState")
        if self.blocks is not None:
            if self.block_size is not None:
                raise ValueError(
                    f"block_size = {self.block_size!r} does not apply when blocks are given"
                )
            return None, self.blocks
        if (size := check_block_size(self.block_size, n)) == 1:
            return None, np.arange(X.shape[1])
        if not isinstance(seed, int | np.random.Generator):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        skeleton = bootstrap_skeleton(X, samples, Driver(seed, self.workers))
        return skeleton, skeleton.blocks(size)
