"""The truth: hulls, weather, obstacles and the rules, as pure functions.

Every array ends in a world axis, so that the CPU's vector lanes each carry one world: `[boat, world]`,
`[target, world]`, `[neighbour, boat, world]`. Units are SI; x is east, y is north, angles run anticlockwise from east.
"""
