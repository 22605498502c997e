"""`python -m benchmarks` is the `hetenv` command."""

from benchmarks.cli import main

main()
