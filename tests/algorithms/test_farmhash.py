import hashlib

import numpy as np

from prepline.algorithms.farmhash import fingerprint, fingerprints
from prepline.algorithms.hashing import digests

SAMPLES = [bytes((37 * at + 11 * length) % 256 for at in range(length)) for length in range(301)]
# The SHA-256 of what Google's C++ code, through pyfarmhash 0.5.1, gives for the samples.
CHECKSUM = "de9b052c70e6f9a97a2734b0d630f258c0dfae41cbb687c4fef4f13182b913ed"


def test_every_length_up_to_300_gives_the_fingerprint_of_the_original_code():
    found = np.array(list(map(fingerprint, SAMPLES)), "<u8")
    assert hashlib.sha256(found.tobytes()).hexdigest() == CHECKSUM


def test_many_strings_give_what_each_gives_alone():
    rng = np.random.default_rng(0)
    items = [*SAMPLES * 20, *(rng.bytes(9) for _ in range(9000)), rng.bytes(20_000)]
    items = [items[at] for at in rng.permutation(len(items))]
    found = fingerprints(b"".join(items), np.array(list(map(len, items))))
    assert found.tolist() == list(map(fingerprint, items))


def test_texts_are_hashed_as_utf8():
    for texts in ([], ["oak", ""] * 20, ["Ünï", "", "😀", "oak"] * 20):
        assert digests(texts, "farm").view(np.uint64).tolist() == [fingerprint(t.encode()) for t in texts]
