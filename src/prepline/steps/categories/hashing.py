"""Hash categories into a fixed number of buckets."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from prepline.algorithms.hashing import buckets_of
from prepline.errors import PreplineError
from prepline.program import Expr, ops
from prepline.program.expr import MAX_WIDTH
from prepline.program.primitives.hashing import MAX_BUCKETS, HashFunction, hash_bucket
from prepline.steps.categories.encoding import CategoryStep
from prepline.summaries.digests import DigestCounts, sums_by_key

Buckets = Annotated[int, Field(ge=1, le=MAX_BUCKETS)]


def check_width(buckets: int, output: str) -> None:
    """Refuse more indicators than a block can hold."""
    if output == "indicators" and buckets > MAX_WIDTH:
        raise PreplineError(f'indicators take at most {MAX_WIDTH:,} buckets. Use fewer, or output="index".')


def bucket_use(seen: DigestCounts, buckets: int) -> dict[str, Any]:
    """How the training categories fall into buckets, for `describe`."""
    used, loads = sums_by_key(buckets_of(seen.digests, buckets), seen.counts)
    return {
        "levels": len(seen.digests),
        "collisions": len(seen.digests) - len(used),
        "empty_buckets": buckets - len(used),
        "skew": float(loads.max() / loads.mean()) if len(used) else 0.0,
    }


class Hash(CategoryStep):
    """Replace each category with a bucket that its text alone decides, so an unseen one has a bucket too.

    A missing value has a missing index, or all zeros. `describe` gives the collisions (training levels less
    the buckets that they use), the empty buckets, and the skew (the rows of the fullest bucket over the
    mean of those in use).

    Args:
        buckets: How many. Indicators take up to 2^24, and stay sparse in `apply_matrix(sparse=True)`.
        function: "farm" is `ABS(MOD(FARM_FINGERPRINT(text), buckets))`, as BigQuery computes it. "md5" is
            the digest's first 15 hexadecimal digits modulo `buckets`, which other databases can compute.
        output: "indicators", named `<column>_0`, `<column>_1` and so on, or the bucket's "index".

    Examples:
        >>> prep = pp.Recipe([pp.Hash(buckets=1000, output="index")]).fit({"word": ["any"]})
        >>> prep.apply_row({"word": "test"})
        array([506.])
    """

    buckets: Buckets = 256
    function: HashFunction = "farm"
    output: Literal["indicators", "index"] = "indicators"

    total = True

    def check(self) -> None:
        check_width(self.buckets, self.output)

    def needs(self, x: Expr) -> DigestCounts:
        return DigestCounts(x, self.function)

    def build(self, x: Expr, seen: DigestCounts) -> Expr:
        self.learned(**bucket_use(seen, self.buckets))
        bucket = hash_bucket(x, buckets=self.buckets, function=self.function)
        return bucket if self.output == "index" else ops.indicators(bucket, width=self.buckets)
