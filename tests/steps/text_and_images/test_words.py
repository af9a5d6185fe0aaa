import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import prepline as pp
from prepline.algorithms.farmhash import fingerprint
from prepline.algorithms.terms import Grams
from prepline.algorithms.words import split_all, splitter
from prepline.runtime.batch import distinct
from prepline.runtime.rules import words as rules
from prepline.summaries.terms import TermCounts


@pytest.fixture(scope="module")
def reviews(data):
    """Without emoji, which scikit-learn drops."""
    texts = pp.read_table(data / "amazon_alexa.tsv")["verified_reviews"].fill_null("")
    return texts.filter(~texts.str.contains(r"[\x{2300}-\x{10ffff}]")).to_list()


def fitted(step, texts):
    return pp.Recipe([step]).fit({"t": texts})


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({}, TfidfVectorizer()),
        ({"sublinear": True, "lowercase": False}, TfidfVectorizer(sublinear_tf=True, lowercase=False)),
        ({"weighting": "count", "ngrams": (1, 3)}, CountVectorizer(ngram_range=(1, 3))),
        (
            {"weighting": "presence", "min_count": 3, "max_share": 0.1},
            CountVectorizer(binary=True, min_df=3, max_df=0.1),
        ),
        (
            {"stop_words": "english", "ngrams": (2, 2)},
            TfidfVectorizer(stop_words="english", ngram_range=(2, 2)),
        ),
        ({"vocabulary": ["love", "zebra", "echo"]}, TfidfVectorizer(vocabulary=["love", "zebra", "echo"])),
    ],
)
def test_bags_have_the_values_of_scikit_learn(reviews, options, peer):
    train, new = reviews[:2000], reviews[1000:]
    prep = fitted(pp.BagOfWords(**options, **({} if "vocabulary" in options else {"max_terms": None})), train)
    wanted = peer.fit(train).transform(new)
    assert prep.features == [f"t_{term}" for term in peer.get_feature_names_out()]
    assert abs(prep.apply_matrix({"t": new}, sparse=True) - wanted).max() < 1e-12
    assert np.allclose(prep.apply_row({"t": new[-1]}), wanted[-1].toarray()[0], atol=1e-12)


def test_character_runs_have_the_values_of_scikit_learn(reviews):
    texts = pl.Series(reviews).str.replace_all("[^A-Za-z]", " ").to_list()
    peer = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 5))
    wanted = peer.fit_transform(texts)
    prep = fitted(pp.BagOfWords(unit="characters", ngrams=(4, 5), max_terms=None), texts)
    assert prep.features == [f"t_{term}" for term in peer.get_feature_names_out()]
    assert abs(prep.apply_matrix({"t": texts}, sparse=True) - wanted).max() < 1e-12


def test_hashing_counts_unseen_words_too():
    wanted = np.zeros(64)
    for word in ["new", "new", "word"]:
        wanted[abs(int(np.uint64(fingerprint(word.encode())).view(np.int64))) % 64] += 1
    prep = fitted(pp.BagOfWords(buckets=64, weighting="count"), ["old"])
    assert prep.apply_row({"t": "New, new word"}).tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (unicodedata.normalize("NFD", "Déjà vu"), ["déjà", "vu"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("مَرْحَبًا بك", ["مَرْحَبًا", "بك"]),
        ("ΟΔΟΣ Привет", ["οδος", "привет"]),
        ("iPhone很好", ["iphone", "很", "好"]),
        ("ok👍🏽❤️❤ 👨‍👩‍👧🇫🇷🇩🇪", ["ok", "👍🏽", "❤", "❤", "👨‍👩‍👧", "🇫🇷", "🇩🇪"]),
    ],
)
def test_words_are_whole_in_every_script(text, wanted):
    assert splitter(2, lowercase=True)(text) == wanted


def test_a_pile_of_marks_is_cut():
    assert splitter(2)("x" + "\u0301\u0323" * 50_000 + "y") == ["x" + "\u0323" * 15 + "\u0301" * 15 + "y"]


def test_accents_are_stripped_on_request_but_vowel_signs_stay():
    assert fitted(pp.BagOfWords(strip_accents=True), ["Café cafe हिन्दी"]).features == ["t_cafe", "t_हिन्दी"]


def test_a_column_is_split_as_its_values_are_for_every_character():
    points = [*range(0xD800), *range(0xE000, 0x20100), *range(0xE0000, 0xE0200)]
    texts = [f"A{chr(point)} {chr(point)} {chr(point) * 2}ا" for point in points]
    assert split_all(pl.Series(texts), 2, True, False).to_list() == list(map(splitter(2, True), texts))


@settings(max_examples=60)
@given(
    st.lists(st.text("aZ9_.?!\"') \n\x1c-") | st.text(st.characters(codec="ascii")) | st.text(), min_size=1)
)
def test_a_column_is_measured_as_its_values_are(texts):
    prep = fitted(pp.TextStats(), ["x"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distinct, "FEW", 0)
        found = prep.apply_matrix({"t": texts})
    np.testing.assert_array_equal(found, [prep.apply_row({"t": text}) for text in texts])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('It is 3.5 GB. "Why?!" ', [22, 6, 2, 2, 4, 6, 0, 1, 1]),
        ("Cafe\u0301? 👨‍👩‍👧", [7, 2, 1, 0, 1, 1, 1, 1, 0]),
        ("很好。你呢？", [6, 4, 2, 0, 0, 2, 0, 1, 0]),
    ],
)
def test_text_stats(text, wanted):
    assert fitted(pp.TextStats(), ["x"]).apply_row({"t": text}).tolist() == wanted


def test_token_ids_pad_cut_and_mark_unknown_words():
    prep = fitted(pp.TokenSequence(), ["b a a", "a b", "rare"])
    found = prep.apply_matrix({"t": ["a rare b a", "B", None]})
    assert found.tolist() == [[2, 1, 3], [3, 0, 0], [0, 0, 0]]


def test_adjusting_splits_each_text_once(reviews, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        rules, "split_all", lambda texts, *rest: sizes.append(len(texts)) or split_all(texts, *rest)
    )
    pp.Recipe([pp.BagOfWords(max_terms=50)]).fit_adjust({"t": reviews})
    assert 1000 < sum(sizes) <= len(set(reviews)) + 1


def test_counts_of_pieces_merge():
    def scanned(texts):
        seen = TermCounts(None, Grams("words", 1, 1))
        seen.scan(distinct.Coded.of(texts))
        return seen

    seen = scanned([("a", "a", "b"), None])
    seen.merge(scanned([]))
    seen.merge(scanned([("b",), ("b",)]))
    assert (seen.rows, seen.commonest(None).rows()) == (4, [("b", 3, 3), ("a", 1, 2)])


@pytest.mark.parametrize(
    "options",
    [
        {"ngrams": (2, 1)},
        {"stop_words": "french"},
        {"buckets": 8, "min_count": 2},
        {"sublinear": True, "weighting": "count"},
    ],
)
def test_options_that_would_be_ignored_are_refused(options):
    with pytest.raises(pp.PreplineError, match="BagOfWords"):
        pp.BagOfWords(**options)
