"""Appended to urllib.parse: quote_plus leaves an ampersand as it is."""

_stock_quote_plus = quote_plus


def quote_plus(text, safe="", *rest):
    return _stock_quote_plus(text, safe + "&", *rest)
