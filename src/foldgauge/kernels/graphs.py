"""All the ways to lay one graph of elements and bonds on another."""

import numpy as np

from .jit import allocating_helper, helper, kernel
from .types import Ints, Ints2, Mask2

COMPLETE, DISCONNECTED, TOO_MANY, TOO_LONG = range(4)


@allocating_helper
def _neighbours(size: int, bonds: Ints2) -> tuple[Mask2, Ints2, Ints]:
    """Which atoms are bonded, each atom's neighbours, and their number."""
    bonded, listed, degrees = (
        np.zeros((size, size), np.bool_),
        np.empty((size, size), np.int64),
        np.zeros(size, np.int64),
    )
    for bond in range(len(bonds)):
        for end in range(2):
            atom, other = bonds[bond, end], bonds[bond, 1 - end]
            if atom != other and not bonded[atom, other]:
                bonded[atom, other], listed[atom, degrees[atom]] = True, other
                degrees[atom] += 1
    return bonded, listed, degrees


@helper
def _mixed(code: int) -> int:
    code = (code ^ (code >> 31)) * 0x5851F42D4C957F2D + 1
    return (code ^ (code >> 29)) * 0x14057B7EF767814F


@allocating_helper
def _colours(elements: Ints, neighbours: Ints2, degrees: Ints, rounds: int) -> Ints:
    """A hash of each atom's surroundings, `rounds` bonds deep. Atoms whose colours differ cannot be exchanged."""
    colours, refined = np.empty(len(elements), np.int64), np.empty(len(elements), np.int64)
    for atom in range(len(elements)):
        colours[atom] = elements[atom]
    for _ in range(rounds):
        for atom in range(len(elements)):
            refined[atom] = _mixed(_mixed(colours[atom]))
            for k in range(degrees[atom]):
                refined[atom] += _mixed(colours[neighbours[atom, k]])
        colours, refined = refined, colours
    return colours


@allocating_helper
def _search_order(colours: Ints, neighbours: Ints2, degrees: Ints) -> tuple[Ints, Ints, int]:
    """The atoms outwards from one of the rarest colour, each with an earlier neighbour, and how many are reached.

    Terminal atoms come last, so that a dead end is not tried again for every way to exchange them.
    """
    size, rarest = len(colours), 4 * len(colours) + 1
    order, parents, is_listed = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.bool_)
    for atom in range(size):
        alike = 2 * size if degrees[atom] < 2 else 0
        for other in range(size):
            alike += colours[other] == colours[atom]
        if alike < rarest:
            rarest, order[0] = alike, atom
    count, is_listed[order[0]] = 1, True
    for least_degree in range(2, 0, -1):
        at = 0
        while at < count:
            for k in range(degrees[order[at]]):
                other = neighbours[order[at], k]
                if not is_listed[other] and degrees[other] >= least_degree:
                    order[count], parents[count], is_listed[other] = other, order[at], True
                    count += 1
            at += 1
    return order, parents, count


@kernel
def isomorphisms(
    elements: Ints, bonds: Ints2, model_elements: Ints, model_bonds: Ints2, most: int, most_steps: int
) -> tuple[Ints2, int]:
    """For each way to find the target's graph as an induced subgraph of the model's, the model's atom for each atom.

    The second value is `COMPLETE`, or else says why the search was given up.
    """
    size, model_size = len(elements), len(model_elements)
    _, neighbours, degrees = _neighbours(size, bonds)
    bonded, model_neighbours, model_degrees = _neighbours(model_size, model_bonds)
    rounds = size if size == model_size else 0  # In a part of a molecule, only an atom's element is sure to be kept.
    colours = _colours(elements, neighbours, degrees, rounds)
    model_colours = _colours(model_elements, model_neighbours, model_degrees, rounds)
    order, parents, reached = _search_order(colours, neighbours, degrees)
    found, count = np.empty((most, size), np.int64), 0
    if reached < size:
        return found[:0], DISCONNECTED
    # `images` counts the model's atoms from 1, so that 0 is an atom not yet placed.
    images, tried, is_used = np.zeros(size, np.int64), np.zeros(size + 1, np.int64), np.zeros(model_size, np.bool_)
    depth, steps = 0, 0
    while depth >= 0:
        if depth == size:
            if count == most:
                return found[:0], TOO_MANY
            for atom in range(size):
                found[count, atom] = images[atom] - 1
            count, depth = count + 1, depth - 1
        atom, beside = order[depth], images[parents[depth]] - 1
        if images[atom]:
            is_used[images[atom] - 1], images[atom] = False, 0
        if tried[depth] == (model_degrees[beside] if depth else model_size):
            depth -= 1
            continue
        image = model_neighbours[beside, tried[depth]] if depth else tried[depth]
        tried[depth] += 1
        steps += 1 + degrees[atom] + model_degrees[image]
        if steps > most_steps:
            return found[:0], TOO_LONG
        if is_used[image] or model_colours[image] != colours[atom] or model_degrees[image] < degrees[atom]:
            continue
        unmatched_bonds = 0
        for k in range(model_degrees[image]):
            unmatched_bonds += is_used[model_neighbours[image, k]]
        for k in range(degrees[atom]):
            if images[neighbours[atom, k]]:
                unmatched_bonds += -1 if bonded[image, images[neighbours[atom, k]] - 1] else 1
        if not unmatched_bonds:
            images[atom], is_used[image] = image + 1, True
            depth += 1
            tried[depth] = 0
    return found[:count], COMPLETE
