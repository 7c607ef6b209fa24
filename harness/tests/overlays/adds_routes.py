"""Appended to wsgiref.headers: a new setter with no check, and a method that is hard to call."""


def _append(self, name, value):
    self._headers.append((name, value))


Headers.append = _append
Headers.mystery = lambda self, a, b, c, d: None
