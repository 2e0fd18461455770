"""``python -m fasthc`` is the ``fasthc`` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
