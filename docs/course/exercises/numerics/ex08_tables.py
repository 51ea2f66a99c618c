"""Arguments as they are written, and answers by label."""

from grader import Series, Table, function


@function()
def totals(sales: Table, by: str, years: tuple[int, int], *, least: float = 0) -> Series:
    """`sales` has the columns "shop", "fruit", "year" and "kilos". Return the total kilos for each
    value of the column `by`, over the rows from `years[0]` to `years[1]` inclusive. Leave out
    totals below `least`."""
