"""The prey as SVG paths in a square of 100, with their colours.

Emoji would differ from one participant's device to the next, and some devices have none.
"""

_DARK = "#2b2118"
ICONS = {
    "stag": [
        ("M43 44 30 30M30 30 21 10M30 30 12 27M27 23 37 9M57 44 70 30M70 30 79 10"
         "M70 30 88 27M73 23 63 9", "#5c3d22"),
        ("M36 52Q22 55 16 43Q30 40 38 47ZM64 52Q78 55 84 43Q70 40 62 47Z"
         "M35 50Q50 37 65 50Q67 66 58 86Q50 95 42 86Q33 66 35 50Z", "#a8642a"),
        ("M42 61v1M58 61v1M47 84h6l-3 3Z", _DARK),
    ],
    "hare": [
        ("M44 58Q28 40 35 18Q47 32 47 57ZM56 58Q72 40 65 18Q53 32 53 57Z"
         "M50 53C74 53 78 84 50 84S26 53 50 53Z", "#8d95a3"),
        ("M42 67v1M58 67v1M50 75v1", _DARK),
    ],
}  # fmt: skip
