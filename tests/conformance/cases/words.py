import prepline as pp
from tests.conformance.case import Case

SENTENCES = [
    "Love it! Works well, and the sound is good.",
    "The sound is bad... is it broken?",
    "good good GOOD",
    "Café très bon 👍🏽",
    "ΟΔΟΣ İstanbul Straße",
    "हिन्दी में अच्छा",
    "音質が良い",
    "a",
    "?!",
    None,
]
TEXT = {"t": SENTENCES}
CASES = [
    Case([pp.TextStats()], TEXT),
    Case([pp.BagOfWords()], TEXT),
    Case([pp.BagOfWords(weighting="count", ngrams=(1, 3), stop_words=["the"], strip_accents=True)], TEXT),
    Case([pp.BagOfWords(weighting="presence", unit="characters", max_terms=40, lowercase=False)], TEXT),
    Case([pp.BagOfWords(buckets=16, sublinear=True, ngrams=(2, 2))], TEXT),
    Case([pp.BagOfWords(vocabulary=["sound", "good"]), pp.Standardize()], TEXT),
    Case([pp.TokenSequence(length=5, max_words=12)], TEXT),
]
