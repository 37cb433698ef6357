"""Turns the C++ in a page of the manual into a program, and checks what that prints.

A page is one program. Its blocks are either complete, or statements that follow each other in one function, before
which go the blocks that begin with `#include` or `struct`. Each comment of the form `// prints: text` is one line of
its output.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PRELUDE = r"""#include <espalier/espalier.hpp>
#include <iostream>
#include <vector>
namespace es = espalier;
template <class First, class... More> void show(const First& first, const More&... more) {
  std::cout << es::run(first);
  ((std::cout << ' ' << es::run(more)), ...);
  std::cout << '\n';
}
"""


def code_of(page):
    text = page.read_text(encoding="utf-8")
    blocks = list(re.finditer(r"^```cpp\n(.*?)^```", text, re.DOTALL | re.MULTILINE))

    def joined(chosen):
        return "".join(f'#line {text.count(chr(10), 0, each.start(1)) + 1} "{page.name}"\n{each[1]}' for each in chosen)

    if "int main(" in joined(blocks):
        return joined(blocks)
    declarations = [block for block in blocks if block[1].startswith(("#include", "struct"))]
    statements = [block for block in blocks if block not in declarations]
    return f"{PRELUDE}{joined(declarations)}int main() {{\n{joined(statements)}}}\n"


def check(page, program, arguments):
    wanted = re.findall(r"// prints: (.*)", code_of(page))
    with tempfile.TemporaryDirectory() as folder:
        words = [program.resolve(), *arguments]
        done = subprocess.run(words, check=True, stdout=subprocess.PIPE, encoding="utf-8", cwd=folder)
    found = done.stdout.splitlines()
    if not wanted or found != wanted:
        sys.exit("\n".join([f"{page} promises:", *wanted, "", "but prints:", *found]))


if __name__ == "__main__":
    command, page, path, *arguments = sys.argv[1:]
    if command == "extract":
        Path(path).write_text(code_of(Path(page)), encoding="utf-8")
    else:
        check(Path(page), Path(path), arguments)
