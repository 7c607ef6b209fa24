"""The script for ID is withheld: it may write outside its temporary folder."""

import sys

print("cannot tell: this finding is safe to run only in the jail, with `stdfuzz replay`")
sys.exit(2)
