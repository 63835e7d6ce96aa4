"""`make speed`: the package's speed benchmark, and the scrub step, which needs the checkout's browser tools."""

from moml_lite.benchmarking.speed.__main__ import PARTS, main
from scripts import time_scrub

EVERY_PART = PARTS | {"scrub": (time_scrub.measure, 5)}

if __name__ == "__main__":
    main(parts=EVERY_PART)
