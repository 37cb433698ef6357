"""Runs Scheme programs in Chez Scheme before and after passes, and checks what each pass achieved.

Usage: passes_test.py ESPALIER-TREE. ESPALIER_TEST_SEEDS="first,count" chooses other random programs.
"""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from random_programs import programs

COMMAND = sys.argv.pop(1)
PASSES = ["fold", "prune", "flatten", "lift"]
FIRST, COUNT = map(int, os.environ.get("ESPALIER_TEST_SEEDS", "0,120").split(","))
HERE = Path(__file__).parent
WRITTEN = "".join((HERE / name).read_text(encoding="utf-8") for name in ["programs.scm", "traps.scm", "derived.scm"])
# Chez Scheme's own forms of these names are those of R6RS. This also takes away its boxes, which R7RS lacks.
R7RS_PRELUDE = """
(char-name 'null #\\nul)
(char-name 'escape #\\esc)
(define-syntax import (syntax-rules () ((_ library ...) (void))))
(define-syntax case
  (syntax-rules (else =>)
    ((_ key) (void))
    ((_ key (else => f)) (f key))
    ((_ key (else body ...)) (begin body ...))
    ((_ key (data => f) more ...) (let ((k key)) (if (memv k 'data) (f k) (case k more ...))))
    ((_ key (data body ...) more ...) (let ((k key)) (if (memv k 'data) (begin body ...) (case k more ...))))))
(define-syntax define-field
  (syntax-rules ()
    ((_ type field get) (define get (csv7:record-field-accessor type 'field)))
    ((_ type field get set)
     (begin (define-field type field get) (define set (csv7:record-field-mutator type 'field))))))
(define-syntax define-record-type
  (syntax-rules ()
    ((_ type (make given ...) is? (field function ...) ...)
     (begin (define type (make-record-type "record" '(field ...)))
            (define make (record-constructor type))
            (define is? (record-predicate type))
            (define-field type field function ...) ...))))
(define set-box! #f)
(define time #f)
"""
BLOCKS = ("let", "let*", "letrec", "letrec*")


def run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise AssertionError(f"{command}: {done.stderr}")
    return done.stdout


def chez(program):
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".ss") as file:
        file.write(program)
        file.flush()
        return run("chezscheme", "--script", file.name).splitlines()


def parsed(text):
    """Lists of strings, with each quotation as one string."""
    stack, quoted = [[]], None
    for token in re.findall(r"""#\\.\w*|"(?:\\.|[^"])*"|\|[^|]*\||(?:#|#vu8)?\(|\)|['`]|,@?|[^\s()]+""", text):
        if token == "'" and quoted is None:
            quoted = len(stack)
        elif token.endswith("(") and not token.startswith("#\\"):
            stack.append([])
        else:
            done = stack.pop() if token == ")" else token
            stack[-1].append("'datum" if quoted == len(stack) else done)
            quoted = None if quoted == len(stack) else quoted
    return stack[0]


def expressions(form, bound=frozenset()):
    """Each list that is an expression or a definition, with the names that may be bound around it."""
    if isinstance(form, str) or form == ["if", "#f", "#f"]:
        return
    yield form, bound
    parts = form
    if form[0] in BLOCKS:
        bound, parts = bound | {name for name, _ in form[1]}, [value for _, value in form[1]] + form[2:]
    elif form[0] in ("lambda", "define"):
        bound, parts = bound | set([form[1]] if isinstance(form[1], str) else form[1]), form[2:]
    bound |= {part[1] if isinstance(part[1], str) else part[1][0] for part in parts if part[:1] == ["define"]}
    for part in parts:
        yield from expressions(part, bound)


def is_small(form):
    return isinstance(form, str) and re.fullmatch(r"-?\d{1,5}", form)


def is_foldable(form, bound):
    if form[0] == "if":
        return form[1] in ("#t", "#f") or is_small(form[1])
    return (
        form[0] in ("+", "-", "*", "min", "<", "=", ">=", "odd?")
        and form[0] not in bound
        and all(map(is_small, form[1:]))
    )


def is_nested(form, _):
    operands = form[1:2] if form[0] == "if" else [] if form[0] in (*BLOCKS, "lambda", "define", "begin") else form
    return any(isinstance(part, list) and part != ["if", "#f", "#f"] for part in operands)


def words_of(form):
    return [form] if isinstance(form, str) else [word for part in form for word in words_of(part)]


def is_dead(form, _):
    """Of a binding of a number or a function whose name occurs nowhere else in its block."""
    words = words_of(form) if form[0] in BLOCKS else []
    return words and any(
        words.count(name) == 1 and (is_small(value) or value[0] == "lambda") for name, value in form[1]
    )


def is_function(form, _):
    return form[0] == "lambda" or (form[0] == "define" and isinstance(form[1], list))


def leftovers(name, text):
    """What the pass of this name is to remove."""
    test = {"fold": is_foldable, "prune": is_dead, "flatten": is_nested, "lift": is_function}[name]
    roots = [root for form in parsed(text) for root in (form[1:] if form[0] == "begin" else [form])]
    own = [
        root
        for root in roots
        if not (root[0] == "define" and "%partial-" in "".join(root[1][:1] if isinstance(root[1], list) else root[1]))
    ]
    return [
        form
        for root in own
        for form, bound in expressions(root)
        if test(form, bound) and (name != "lift" or form is not root)
    ]


class Passes(unittest.TestCase):
    def check(self, program, passes, *options):
        with self.subTest(passes=passes, options=options):
            result = run(COMMAND, "--passes", ",".join(passes), *options, "-", text=program)
            self.assertEqual(chez(result), chez(program))
            self.assertEqual(leftovers(passes[-1], result)[:3], [])
            return result

    def test_each_pass_has_work_and_does_it(self):
        program = programs(FIRST, COUNT) + WRITTEN
        before = run(COMMAND, "--read", "scheme", "-", text=program)
        self.assertEqual(chez(before), chez(program))
        for name in PASSES:
            self.assertGreater(len(leftovers(name, before)), 10, name)
            self.check(program, [name])

    def test_every_order(self):
        for k, order in enumerate(itertools.permutations(PASSES)):
            self.check(programs(FIRST + COUNT + 4 * k, 4) + WRITTEN, order, "--target", "interpreter")

    def test_targets_give_the_same_text(self):
        program = programs(FIRST, COUNT // 4) + WRITTEN
        fused = self.check(program, PASSES)
        for options in (["--no-fuse"], ["--target", "cuda"]):
            self.assertEqual(self.check(program, PASSES, *options), fused)

    def test_r7rs(self):
        program = (HERE / "r7rs.scm").read_text(encoding="utf-8")
        wanted = chez(R7RS_PRELUDE + program)
        self.assertEqual(wanted[:2], ["(5 2 #t #f #f #f 3 4)", "(#t #f 8)"])
        for passes in [[name] for name in PASSES] + [PASSES, PASSES[::-1]]:
            result = program
            for _ in range(2):
                result = run(COMMAND, "--passes", ",".join(passes), "--target", "interpreter", "-", text=result)
                self.assertTrue(result.startswith("(import (scheme base) (scheme write))\n(import (scheme char))\n"))
                self.assertEqual(chez(R7RS_PRELUDE + result), wanted, passes)

    def test_passes_repeat_and_output_is_input(self):
        once = self.check(programs(FIRST, COUNT) + WRITTEN, ["lift", "flatten", "lift", "fold", "prune", "flatten"])
        self.check(once, ["lift"])


if __name__ == "__main__":
    unittest.main()
