import numpy as np
import pytest

from psro_ro.formats import parse_instances, read_instances

CLEAN = "1,2,3 8,1,0 4,0,2\n1,4,1 4,1,2 2,2,0\n"
FLAT = CLEAN.replace(" ", ",")
INSTANCES = [[[1, 2, 3], [8, 1, 0], [4, 0, 2]], [[1, 4, 1], [4, 1, 2], [2, 2, 0]]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ";"),
        CLEAN.replace(",", ", "),
        "Deal or No Deal, 2 instances\n\nPOOL VALUES_1 VALUES_2\n" + CLEAN,
        "#9,9,9 1,1,1 1,1,1\n" + CLEAN.replace("\n", " # kept\n"),
        '"1,2,3","8,1,0","4,0,2"\n"1,4,1","4,1,2","2,2,0"',
        FLAT.replace(",", ";") + ";;;;;;;;\n",
        "0,1,2,3,4,5,6,7,8\n" + FLAT,
        FLAT.replace(",", ".0,"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_instances(saved, text):
    assert read_instances(saved("I.TXT", text)).tolist() == INSTANCES


def test_what_numpy_saves_by_default_is_read(tmp_path):
    np.savetxt(tmp_path / "i.txt", np.reshape(INSTANCES, (2, 9)))
    assert read_instances(tmp_path / "i.txt").tolist() == INSTANCES


def test_any_number_of_item_types_is_read():
    assert parse_instances("1,2 3,4 5,6", "text").tolist() == [[[1, 2], [3, 4], [5, 6]]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CLEAN + "1,2,3 8,1,0 4,0", "line 3: has 8 numbers"),
        (CLEAN + "1,2 8,1 4,0", "line 3: has 2 item types, but earlier lines have 3"),
        (CLEAN + "1,2 3,8,1,0 4,0,2", "line 3: expected three groups of equal length"),
        ("1,,3 8,,0 4,,2", "line 1: a number is missing"),
        ("x" + CLEAN, "line 1: 'x1' is not a whole number"),
        ("-" + CLEAN, "line 1: '-1' is not a whole number"),
        ("0." + CLEAN, "line 1: '0.1' is not a whole number"),
        ("1.000" + CLEAN[1:], "line 1: '1.000' is not a whole number"),
        ("#DIV/0!" + CLEAN[1:], "line 1: '#DIV/0!' is not a whole number"),
        ("9" * 400 + CLEAN, "is not a whole number from 0 to 999999999"),
        ("mine yours pool\n" + CLEAN, "line 1: the pool's columns must come first"),
        ("pool mine yours\n", "has no instances"),
        ("", "the file is empty"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_reported_with_its_line(saved, refusal, text, expected):
    assert expected in refusal(saved("i.txt", text), read=read_instances)


def test_openspiels_instances_have_their_known_first_best_welfare(corpus):
    pool, first, second = read_instances(corpus / "bargaining/instances1000.txt").transpose(1, 0, 2)
    assert len(pool) == 1000
    assert (pool * np.maximum(first, second)).sum(axis=1).mean() == pytest.approx(15.122)
