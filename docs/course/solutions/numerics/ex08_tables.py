import pandas as pd

from exercises.numerics.ex08_tables import totals
from grader import case, mistake, solves

VALUES = {"shop": ["north", "south"], "fruit": ["fig", "pear", "plum"], "year": [1, 2, 3, 4]}


def ledgers(rng):
    for n in range(20, 40):
        columns = {name: rng.choice(values, n) for name, values in VALUES.items()}
        sales = pd.DataFrame({**columns, "kilos": rng.integers(1, 9, n)})
        yield case(sales, "fruit", (2, 3), least=12) if n % 2 else case(sales, "shop", (1, 2))
    yield case(sales.assign(kilos=1, year=2, shop="north")[:5], "shop", (2, 2), least=5)


@solves(totals, cases=ledgers)
def summed(sales, by, years, *, least):
    kilos = sales[sales["year"].between(*years)].groupby(by)["kilos"].sum()
    return kilos[kilos >= least]


@mistake(totals)
def last_year_left_out(sales, by, years, *, least):
    """Your totals stop before the second of the two years."""
    return summed(sales, by, (years[0], years[1] - 1), least=least)
