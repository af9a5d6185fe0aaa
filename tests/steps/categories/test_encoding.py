import pytest

import prepline as pp

TABLE = {"size": ["S", "L", "M"], "tree": ["oak", "ash", "elm"], "floor": [2, 1, 3]}


def test_an_order_is_given_to_the_column_that_it_names():
    prep = pp.Recipe([pp.Ordinal(order={"size": ["S", "M", "L"]})]).fit(TABLE)
    assert prep.apply_matrix(TABLE).T.tolist() == [[0, 2, 1], [2, 0, 1], [2, 1, 3]]


@pytest.mark.parametrize(("name", "mend"), [("szie", 'Did you mean "size"'), ("floor", "Name it among")])
def test_an_order_for_a_column_that_is_not_encoded_is_refused(name, mend):
    with pytest.raises(pp.PreplineError, match=f'order names column "{name}".*{mend}'):
        pp.Recipe([pp.Ordinal(order={name: ["S", "M", "L"]})]).fit(TABLE)
