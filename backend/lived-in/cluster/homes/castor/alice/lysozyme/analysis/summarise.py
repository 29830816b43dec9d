"""Prints the mean RMSD of each tenth of a trajectory, with a bar."""

import sys

with open(sys.argv[1]) as table:
    next(table)
    frames = [tuple(map(float, line.split(","))) for line in table]

size = len(frames) // 10
for start in range(0, size * 10, size):
    block = frames[start : start + size]
    mean = sum(rmsd for _, rmsd in block) / size
    print(f"from {block[0][0] / 1000:4.0f} ns  {mean:.3f} nm  {'#' * round(mean * 150)}")
