"""How many millimetres one unit of a file is."""

import math
from numbers import Real

UNITS_MM = {"mm": 1.0, "cm": 10.0, "dm": 100.0, "m": 1000.0, "in": 25.4, "ft": 304.8, "cmu": 25.4 / 0.45}
_LONG_NAMES = {
    "millimet": "mm",
    "centimet": "cm",
    "decimet": "dm",
    "met": "m",
    "inch": "in",
    "foot": "ft",
    "feet": "ft",
}

TYPICAL_LEG_MM = 840.0  # thigh plus shin, averaged over cmu-stream's train subjects
HUMAN_LEG_MM = (250.0, 1250.0)
ADULT_LEG_MM = (580.0, 1050.0)  # as a depth camera measures them, which can be 15% short
# A unit is evident if it gives legs in its range. The ranges leave no length that two units could both explain.
_EVIDENT = {
    "mm": (450.0, 1150.0),
    "cm": (450.0, 1150.0),
    "m": (450.0, 1150.0),
    "in": (660.0, 1050.0),
    "cmu": (700.0, 1000.0),
}


def parse_unit(unit: str | float) -> float:
    """Millimetres in a unit given by name ("cm", "metres") or as that number."""
    if isinstance(unit, str):
        name = unit.strip().lower()
        name = next((short for start, short in _LONG_NAMES.items() if name.startswith(start)), name)
        if name in UNITS_MM:
            return UNITS_MM[name]
    elif isinstance(unit, Real) and 0 < unit < math.inf:
        return float(unit)
    raise ValueError(f"unit={unit!r} is not known. Give {', '.join(UNITS_MM)}, or the millimetres in one unit.")


def unit_name(unit_mm: float) -> str:
    """The unit as a report states it."""
    names = [name for name, size in UNITS_MM.items() if math.isclose(size, unit_mm) and name != "cmu"]
    return names[0] if names else f"{unit_mm:.5g} mm"


def evident_unit(leg: float, cmu_rig: bool) -> float | None:
    """Millimetres in the one common unit in which this is a person's leg, if any. Only CMU's rig is in CMU's unit."""
    for name, (low, high) in _EVIDENT.items():
        if low <= leg * UNITS_MM[name] <= high and (cmu_rig or name != "cmu"):
            return UNITS_MM[name]
    return None
