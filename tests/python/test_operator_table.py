from operator_table import PAGE, TABLE, table


def test_documented_ops_are_those_of_the_library():
    assert TABLE.search(PAGE.read_text())[0] == table(), "run tests/python/operator_table.py"
