"""The manual has a compiled example of every public function, and its links lead somewhere.

Usage: manual_test.py COMPILED-PAGE...
"""

import re
import sys
import unittest
from pathlib import Path

from manual import code_of

ROOT = Path(__file__).resolve().parents[2]
COMPILED = [Path(page).resolve() for page in sys.argv[1:]]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|^#(?:\\\n|[^\n])*""", re.S | re.M)


def namespace_texts(header):
    """The text directly in each namespace of a header, with nothing between its brackets."""
    texts, scopes = {}, [""]
    for token in re.findall(r"namespace [\w:]+ \{|.", NOT_CODE.sub("", header), re.S):
        if token in ("}", ")"):
            scopes.pop()
        if token.startswith("namespace"):
            scopes.append(f"{scopes[-1]}::{token.split()[1]}")
            continue
        texts[scopes[-1]] = texts.get(scopes[-1], "") + token
        if token in ("{", "("):
            scopes.append("brackets")
    return texts


def public_functions(header):
    """Functions and function objects, with their namespace as the manual writes it."""
    for namespace, text in namespace_texts(header).items():
        if not namespace.startswith("::espalier") or "::detail" in namespace:
            continue
        functions = re.findall(r"[\w>&*]\s+(?!requires\b|operator\b|decltype\b)([a-z]\w*)\(\)", text)
        objects = re.findall(r"inline constexpr [^;=]*?\s(\w+)(?:\{\})?;", text)
        prefix = "es" if namespace == "::espalier" else namespace.rpartition("::")[2]
        yield from (f"{prefix}::{name}" for name in functions + objects)


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def test_every_public_function_has_an_example(self):
        headers = ROOT.glob("*/include/espalier/*.hpp")
        names = {name for header in headers for name in public_functions(header.read_text(encoding="utf-8"))}
        self.assertLessEqual({"es::map", "es::sum", "es::sort", "es::cast", "boundary::sides", "tree::lift"}, names)
        code = NOT_CODE.sub("", "".join(map(code_of, COMPILED)))
        self.assertEqual(sorted(name for name in names if not re.search(rf"\b{name}\b", code)), [])

    def test_every_page_that_promises_output_is_compiled(self):
        promising = [page for page in PAGES if "// prints:" in code_of(page)]
        self.assertEqual(sorted(promising), sorted(COMPILED))

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists() and (not anchor or anchor in anchors_of(target)))


unittest.main(argv=sys.argv[:1])
