"""There is no script for ID:
WHY.
"""

import sys

print("cannot tell: this input can be run only in the jail, with `stdfuzz replay`")
sys.exit(2)
