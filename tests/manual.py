"""Turns the C++ in a page of the manual into a program, and checks what that prints.

A page is one program. Its blocks are either complete, or statements that follow each other in one function. Each
comment of the form `// prints: text` is one line of its output.
"""

import re
import subprocess
import sys
from pathlib import Path

PRELUDE = "#include <espalier/espalier.hpp>\n#include <iostream>\n#include <vector>\nnamespace es = espalier;\n"


def code_of(page):
    text = page.read_text(encoding="utf-8")
    blocks = re.finditer(r"^```cpp\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    code = "".join(f'#line {text.count(chr(10), 0, block.start(1)) + 1} "{page.name}"\n{block[1]}' for block in blocks)
    return code if "int main(" in code else f"{PRELUDE}int main() {{\n{code}}}\n"


def check(page, program):
    wanted = re.findall(r"// prints: (.*)", code_of(page))
    found = subprocess.run([program], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout.splitlines()
    if not wanted or found != wanted:
        sys.exit("\n".join([f"{page} promises:", *wanted, "", "but prints:", *found]))


if __name__ == "__main__":
    command, page, path = sys.argv[1:]
    if command == "extract":
        Path(path).write_text(code_of(Path(page)), encoding="utf-8")
    else:
        check(Path(page), path)
