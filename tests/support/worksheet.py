"""Running a script from the worksheet, without a browser."""

from tests.support.network import eventually


def run(visitor, sql, **fields):
    """The script's page, once it has ended."""
    return ended(visitor, visitor.post("/worksheet", sql=sql, **fields))


def ended(visitor, page):
    assert page.status == 200, page.text
    eventually(lambda: 'id="ended"' in visitor.get(page.path).html)
    return visitor.get(page.path)
