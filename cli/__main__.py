"""`python -m prefect_readback.cli`, for where the console script is not on PATH."""

from .app import main

raise SystemExit(main())
