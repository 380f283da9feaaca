"""`python -m rlrepro`."""

from rlrepro.cli import main

main()
