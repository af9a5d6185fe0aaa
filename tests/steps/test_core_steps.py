"""The basic steps against scikit-learn, and the shared edge cases that they cover."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import impute, preprocessing

import prepline as pp

nan = np.nan


def features(steps, train, new=None):
    return pp.Recipe(steps).fit(train).apply_matrix(train if new is None else new)


@pytest.fixture(scope="module")
def ames(data):
    return [
        pd.read_csv(data / "ames" / f"{part}.csv").drop(columns=["Id", "SalePrice"], errors="ignore")
        for part in ("train", "test")
    ]


@pytest.mark.parametrize(
    ("step", "oracle"),
    [
        (pp.Standardize(), preprocessing.StandardScaler()),
        (pp.Center(), preprocessing.StandardScaler(with_std=False)),
        (pp.Rescale(low=-2, high=3), preprocessing.MinMaxScaler((-2, 3))),
        (pp.Rescale(clamp=True), preprocessing.MinMaxScaler(clip=True)),
        (pp.MaxAbsScale(), preprocessing.MaxAbsScaler()),
        (pp.RobustScale(), preprocessing.RobustScaler()),
        (pp.Impute(strategy="mean"), impute.SimpleImputer()),
        (pp.Impute(strategy="median"), impute.SimpleImputer(strategy="median")),
        (pp.Impute(strategy="mode"), impute.SimpleImputer(strategy="most_frequent")),
        (pp.Impute(value=-1), impute.SimpleImputer(strategy="constant", fill_value=-1)),
    ],
    ids=repr,
)
def test_numbers_match_scikit_learn(ames, step, oracle):
    train, test = (part[ames[0].select_dtypes("number").columns].astype(float) for part in ames)
    np.testing.assert_allclose(features([step], train, test), oracle.fit(train).transform(test), atol=1e-11)


@pytest.mark.parametrize(
    ("step", "oracle"),
    [
        *(
            (pp.NormalizeRows(norm=norm), preprocessing.Normalizer(norm).transform)
            for norm in ("l1", "l2", "max")
        ),
        (pp.StandardizeRows(), lambda table: preprocessing.scale(table, axis=1)),
        (pp.Binarize(threshold=5), preprocessing.Binarizer(threshold=5).transform),
    ],
)
def test_row_steps_match_scikit_learn(ames, step, oracle):
    table = ames[0].select_dtypes("number").dropna().to_numpy(float)
    np.testing.assert_allclose(features([step], table), oracle(table), atol=1e-12)


def test_row_steps_are_right_at_the_extremes():
    table = {"a": [3e300, 3e-300, 0, 3], "b": [4e300, 4e-300, 0, None]}
    np.testing.assert_allclose(
        features([pp.NormalizeRows()], table), [[0.6, 0.8], [0.6, 0.8], [0, 0], [1, nan]]
    )
    table = {"a": [1e15, 0.1, 1.7e308], "b": [1e15 + 1, 0.1, -1.7e308], "c": [None, 0.1, None]}
    np.testing.assert_allclose(
        features([pp.StandardizeRows()], table), [[-1, 1, nan], [0, 0, 0], [1, -1, nan]]
    )


@pytest.mark.parametrize("rows", [100_001, 100_002])
@pytest.mark.parametrize("shape", ["random", "sorted", "tied", "periodic"])
def test_the_median_of_a_long_column_is_exact(rows, shape):
    x = np.random.default_rng(0).lognormal(size=rows)
    x = {
        "random": x,
        "sorted": np.sort(x),
        "tied": np.floor(x),
        "periodic": x + 50 * (np.arange(rows) % 6 == 0),
    }[shape]
    x[::11] = nan
    assert features([pp.Impute()], {"x": x}, {"x": [None]}) == pytest.approx(np.nanmedian(x), rel=1e-15)


def test_encoders_match_scikit_learn(ames):
    train, test = (part.select_dtypes("str").fillna("~") for part in ames)
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train)
    assert pp.Recipe([pp.OneHot()]).fit(train).features == list(one_hot.get_feature_names_out())
    np.testing.assert_array_equal(features([pp.OneHot()], train, test), one_hot.transform(test))
    pooled = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False, min_frequency=20).fit(
        train
    )
    np.testing.assert_array_equal(features([pp.OneHot(min_count=20)], train, test), pooled.transform(test))
    ordinal = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(train)
    np.testing.assert_array_equal(features([pp.Ordinal()], train, test), ordinal.transform(test))


@pytest.mark.parametrize(
    "step",
    [
        pp.Standardize(),
        pp.Center(),
        pp.Rescale(low=-1, high=4),
        pp.MaxAbsScale(),
        pp.RobustScale(center="q1"),
    ],
)
def test_scalers_invert(step):
    table = pl.DataFrame({"x": [1.0, None, 7.0, -3.0], "same": [2.0] * 4})
    prep = pp.Recipe([step, pp.Rename({"x": "z"})]).fit(table)
    np.testing.assert_allclose(prep.invert(prep.apply(table)).to_numpy(), table.to_numpy())


@pytest.mark.parametrize(
    ("case", "steps", "wanted"),
    [
        ("constant-decimal", [pp.Standardize()], [[0], [1]]),
        ("nan-poisons-fit", [pp.Standardize()], [[-1], [nan], [1], [nan]]),
        ("nan-poisons-fit", [pp.Impute(strategy="mean")], [[2], [4], [6], [4]]),
        ("iqr-zero", [pp.RobustScale()], [[0]] * 8 + [[3], [40]]),
        ("missing-spellings-encode", [pp.OneHot()], [[0, 1, 0], [1, 0, 0], *[[0, 0, 1]] * 3]),
        ("all-missing-column", [pp.Impute(strategy="mean")], [[4, 5], [0, 1]]),
        ("key-int-string", [pp.OneHot("c")], [[0, 1, 0], [0, 0, 1]]),
        ("unseen-equals-dropped", [pp.OneHot(drop="first")], [[0, 0, 0, 0], [0, 0, 1, 0]]),
        ("unseen-becomes-missing", [pp.Ordinal()], [[-1], [nan]]),
        ("column-order", [pp.Standardize()], [[-1, 1]]),
        ("onnx-scaler", [pp.Standardize()], [[-(1.5**0.5)], [0], [1.5**0.5]]),
        ("onnx-rare", [pp.OneHot(min_count=2, unseen="other")], [[1, 0, 0], *[[0, 0, 1]] * 3]),
        ("onnx-missing", [pp.Ordinal()], [[1], [nan], [-1]]),
    ],
)
def test_edge_cases(edge_case, case, steps, wanted):
    np.testing.assert_allclose(features(steps, *edge_case(case)), wanted, rtol=1e-15)


def test_float16_is_computed_in_float64(edge_case):
    table = pd.DataFrame(edge_case("float16-range")[0], dtype="float16")
    assert features([pp.Rescale()], table).ravel().tolist() == [0, 0.5, 1]


def test_an_infinity_is_dropped_and_spoils_nothing(edge_case):
    with pytest.warns(pp.PreplineWarning, match='1 row in which "x" is infinite'):
        prep, adjusted = pp.Recipe([pp.Standardize()]).fit_adjust(edge_case("inf-poisons-fit")[0])
    assert adjusted["x"].to_list() == [-1, 1]
    assert prep.describe().dropped[0]["rows"] == 1


@pytest.mark.parametrize("dtype", [object, "str", "string"])
def test_the_mode_fills_every_spelling_of_missing(edge_case, dtype):
    table = pd.DataFrame(edge_case("missing-spellings-impute")[0], dtype=dtype)
    assert pp.Recipe([pp.Impute()]).fit_adjust(table)[1]["c"].tolist() == ["oak", "oak", "elm", "oak", "oak"]


def test_an_empty_column_is_reported_and_shifts_no_inverse(edge_case):
    train, new = edge_case("impute-inverse-shift")
    prep = pp.Recipe([pp.Impute(indicator=True)]).fit(train)
    assert prep.invert(prep.apply_matrix(new)).row(0) == (1, 11, 333)
    assert '"a" has no training values' in prep.describe().notes[0]


def test_unseen_never_inverts_to_the_dropped_level(edge_case):
    train, new = edge_case("unseen-equals-dropped")
    prep = pp.Recipe([pp.OneHot(drop="first")]).fit(train)
    assert prep.invert(prep.apply(new))["c"].to_list() == ["ash", None]


def test_colliding_names_are_settled_whatever_the_column_order(edge_case):
    train = edge_case("name-collision")[0]
    forward, backward = (
        pp.Recipe([pp.OneHot()]).fit(table) for table in (train, dict(reversed(train.items())))
    )
    assert forward.features == ["car_bus", "car_type_van", "car_type_cab", "car_type_van_2"]
    assert forward.apply(train).equals(backward.apply(train).select(forward.features))


def test_ordinal_follows_the_declared_order_of_a_type(edge_case):
    values, order = edge_case("ordered-categorical")[0]["c"], ["small", "medium", "large"]
    for table in (
        pd.DataFrame({"c": pd.Categorical(values, order, ordered=True)}),
        {"c": pl.Series(values, dtype=pl.Enum(order))},
    ):
        assert features([pp.Impute(), pp.Ordinal()], table).ravel().tolist() == [0, 2, 1]


def test_selectors_resolve_against_the_table_as_it_stands():
    table = {"id": [1, 2], "x": [0, 1], "flag": [True, False], "c": ["a", "b"], "y": [0.5, 2.0]}

    def kept(selector):
        return pp.Recipe([pp.OneHot(), pp.Keep(selector)], target="y", ids="id").fit(table).features

    assert kept(pp.numeric()) == ["x"]
    assert kept(pp.indicators()) == ["flag", "c_a", "c_b"]
    assert kept(pp.indicators() & pp.matches("_b$") | "x") == ["x", "c_b"]
    assert kept(pp.everything() - "c") == ["x", "flag"]
    assert kept(pp.matches("")) == ["x", "flag", "c_a", "c_b"]


@pytest.mark.parametrize(
    ("how", "rejected"), [("any", [1, 2, 3]), ("all", [3]), (0.5, [2, 3]), (1 / 3, [2, 3]), (0, [1, 2, 3])]
)
def test_drop_missing_rows(how, rejected):
    table = {"a": [1, None, None, None], "b": ["p", "p", None, None], "c": [1, 1, 1, None]}
    prep = pp.Recipe([pp.DropMissingRows(how=how)]).fit({name: values[:1] for name, values in table.items()})
    assert prep.screen(table)[1]["row"].to_list() == rejected


def test_mark_missing_acts_before_the_contract():
    table = {"x": ["1", "?", "999", "3"], "z": [1, np.inf, -1, 3], "c": ["a", "unknown", "a", "b"]}
    marks = pp.MarkMissing(values={"x": ["?", 999], "z": [np.inf, -1], "c": "unknown"})
    prep, adjusted = pp.Recipe([marks, pp.Impute()]).fit_adjust(table)
    assert adjusted.to_dict(as_series=False) == {
        "x": [1, 2, 2, 3],
        "z": [1, 2, 2, 3],
        "c": ["a", "a", "a", "b"],
    }
    assert prep.apply({"x": [999.0], "z": ["inf"], "c": ["unknown"]}).row(0) == (2, 2, "a")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: [pp.Standardize("age")],
            r'Standardize \(step 1\): column "age" holds text \("old" in row 1\). Add MarkMissing or',
        ),
        (
            lambda: [pp.Center(), pp.OneHot("agee")],
            r'OneHot \(step 2\): there is no column "agee" at this step. Did you mean "age"',
        ),
        (lambda: [pp.Center("y")], '"y" is the target, which steps cannot use. Use Recipe'),
        (lambda: [pp.Impute(strategi="mean")], 'Impute has no parameter "strategi". Did you mean "strategy"'),
        (
            lambda: [pp.Impute(strategy="average")],
            "Impute: strategy=\"average\" will not do. Input should be 'mean'",
        ),
        (lambda: [pp.Rescale(low=2)], "Rescale: low must be below high"),
        (lambda: [pp.Standardize], r"Write Standardize\(\) with brackets"),
        (lambda: [pp.Ordinal(order=["3"])], 'column "age": order lacks "old"'),
        (lambda: [pp.Rename({"age": "x"})], 'there is already a column "x"'),
        (lambda: [pp.Drop(["age", "x"])], "No feature is left"),
        (
            lambda: [pp.CheckRange("x", low=5)],
            'No training row is left. Dropped: 2 rows in which "x" is below 5',
        ),
    ],
)
def test_errors_name_the_step_the_column_and_the_mend(make, message):
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe(make(), target="y").fit({"age": ["3", "old"], "x": [1, 2], "y": [0, 1]})
