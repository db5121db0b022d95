import pytest

from milp_score import InputError
from milp_score.model.restrictions import parse_combination, parse_restrictions

NAMES = ("a", "a:b", "C(kids)[T.2]", "I(a ** 2)", "net pay", "2020", "e3")


@pytest.mark.parametrize(
    ("text", "multipliers", "constant"),
    [
        ("a", {"a": 1}, 0),
        ("2*-a:b + a - -1", {"a:b": -2, "a": 1}, 1),
        ("(C(kids)[T.2] + I(a ** 2)) / 4", {"C(kids)[T.2]": 0.25, "I(a ** 2)": 0.25}, 0),
        ("1e3 * e3 + net pay * .5", {"e3": 1000, "net pay": 0.5}, 0),
        ("`2020` - 2020.0 + `a`", {"2020": 1, "a": 1}, -2020),
    ],
)
def test_combinations(text, multipliers, constant):
    found = parse_combination(text, NAMES, "It")
    assert (found[0].tolist(), found[1]) == ([multipliers.get(n, 0) for n in NAMES], constant)


def test_lists_commas_and_chains():
    found = parse_restrictions(["a = -1, b == 2 * a", "0 <= a <= b", "b >= 3"], ["a", "b"], "It")
    assert found.matrix.tolist() == [[1, 0], [-2, 1], [1, 0], [-1, 1], [0, 1]]
    assert found.values.tolist() == [-1, 0, 0, 0, 3]
    assert found.equal == (True, True, False, False, False)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("ab = 0", "'ab' is no coefficient, so choose from a, a:b"),
        ("C(kids)[T.3] = 0", "is no coefficient"),
        ("__import__('os') = 0", "is no coefficient"),
        ("a * e3 = 0", "make it linear"),
        ("1 / a = 0", "make it linear"),
        ("a / 0 = 1", "not finite"),
        ("a", "write a comparison, such as 'a = 0'"),
        ("a = 2020", "`2020` in backticks for the coefficient, or 2020.0 for the number"),
        ("a > 0", "write a comparison"),
        ("a = a + 1", "no coefficient is left"),
        ("2 a = 0", "write it with names"),
        ([], "write it with names"),
        (3, "give text"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=f"`constraints` is .*{message}"):
        parse_restrictions(given, NAMES, "`constraints`")
