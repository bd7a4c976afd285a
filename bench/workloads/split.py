"""Spends three quarters of its time under `heavy` and one quarter under `light`: split.py ROUNDS"""

import sys


def spin(steps: int) -> int:
    x = 1
    for _ in range(steps):
        x = (x * 1103515245 + (x >> 7)) & 0xFFFFFFFF
    return x


def heavy() -> int:
    return spin(3000)


def light() -> int:
    return spin(1000)


def main(rounds: int) -> None:
    print(sum(heavy() ^ light() for _ in range(rounds)))


if __name__ == "__main__":
    main(int(sys.argv[1]))
