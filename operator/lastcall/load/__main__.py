import sys

from lastcall.load.runner import serve

try:
    from uvloop import run
except ImportError:  # on a stock Python image
    from asyncio import run

sys.exit(run(serve()))
