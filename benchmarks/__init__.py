"""Speed, memory and accuracy beside the best peers. Run `python -m benchmarks --help`."""
