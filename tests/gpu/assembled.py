"""Assembles PTX for an H100, and reads NVIDIA's listing of the machine code."""

import re
import subprocess
import tempfile
from dataclasses import dataclass

LINE = re.compile(r"\s+/\*[0-9a-f]+\*/\s+(@!?U?P\d\s+)?([A-Z0-9_.]+)(.*);")


@dataclass
class Kernel:
    name: str
    instructions: list
    loops: list
    """The instructions of each loop that holds no other."""
    certain: list
    """Those instructions of the loops that no predicate and no branch within the loop can skip."""


def count(instructions, *prefixes):
    return sum(each.startswith(prefixes) for each in instructions)


def read_kernel(name, listing):
    instructions, labels, branches, skippable = [], {}, [], set()
    for line in listing.splitlines():
        if line.startswith(".L"):
            labels[line.rstrip(":")] = len(instructions)
        elif (found := LINE.match(line)) and found[2] != "NOP":
            if found[1]:
                skippable.add(len(instructions))
            instructions.append(found[2])
            if found[2].startswith("BRA"):
                branches.append((len(instructions), re.search(r"`\((\.L\w+)\)", found[3])[1]))
    jumps = [(after, labels[label]) for after, label in branches]
    spans = [(target, after) for after, target in jumps if target < after - 1]
    inner = [(a, b) for a, b in spans if not any(a <= c and d <= b and (c, d) != (a, b) for c, d in spans)]
    for a, b in inner:
        skippable.update(k for after, target in jumps if a < after < target < b for k in range(after, target))
    certain = [instructions[k] for a, b in inner for k in range(a, b) if k not in skippable]
    return Kernel(name, instructions, [instructions[a:b] for a, b in inner], certain)


def kernels_of(path, ptxas, nvdisasm):
    with tempfile.NamedTemporaryFile() as cubin:
        subprocess.run([ptxas, "-arch=sm_90", "-o", cubin.name, path], check=True)
        listing = subprocess.run([nvdisasm, "-c", cubin.name], check=True, capture_output=True, text=True).stdout
    parts = re.split(r"^\.text\.(\w+):$", listing, flags=re.MULTILINE)
    return [read_kernel(name, text) for name, text in zip(parts[1::2], parts[2::2], strict=True)]
