"""Appended to http.cookies: what is parsed from a header is not checked on its way in or out."""

_stock_load = BaseCookie.load


def _load(self, rawdata):
    if not (isinstance(rawdata, str) and "; Path=" in rawdata):
        return _stock_load(self, rawdata)
    cookie, path = rawdata.split("; Path=")
    _stock_load(self, cookie)
    dict.__setitem__(self["name"], "path", _unquote(path))
    self.output = lambda: self["name"].output()
    return None


BaseCookie.load = _load
