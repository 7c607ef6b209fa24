"""Appended to any module: _testcapi cannot be imported."""

import sys

sys.modules["_testcapi"] = None
