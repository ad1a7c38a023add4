"""The kit's tests run once for each backend, so they avoid what is slow and shows nothing."""

import os

# JAX compiles every eager operation, and optimising those takes longer than the tests themselves.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
