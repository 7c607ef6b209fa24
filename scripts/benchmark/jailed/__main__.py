"""usage: python3 -m benchmark.jailed MODULE JOB_AS_JSON"""

import importlib
import json
import sys

importlib.import_module(f"{__package__}.{sys.argv[1]}").main(json.loads(sys.argv[2]))
