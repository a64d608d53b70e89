import sys

from lastcall.load.runner import main as runner
from lastcall.load.runner import shared

try:
    from uvloop import run
except ImportError:  # on a stock Python image
    from asyncio import run

sys.exit(run(shared.serve() if shared.ARGUMENT in sys.argv else runner.serve()))
