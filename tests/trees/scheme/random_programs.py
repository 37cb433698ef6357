"""Seeded random Scheme programs with closures, shadowing, mutation and mutual recursion.

They end, and do not depend on the order in which arguments are evaluated. For that, each expression has a freedom: it
may write and print, only read what changes, or do neither.
"""

import random
from dataclasses import dataclass

FIXED, READS, WRITES = range(3)
NAMES = [
    "a",
    "b",
    "c",
    "f",
    "g",
    "t",
    "t_1",
    "λ",
    "+",
    "*",
    "max",
    "if",
    "let*",
    "box",
    "unbox",
    "when",
    "loop",
    "member",
    "cons",
]


@dataclass(frozen=True)
class Number:
    changes: bool = False


@dataclass(frozen=True)
class Function:
    arity: int
    freedom: int


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def program(self):
        return f"(begin (write {self.number({}, WRITES, 5)}) (newline))\n"

    def names(self, count):
        return self.random.sample(NAMES, count)

    def operands(self, scope, freedom, size, count):
        freedoms = [min(freedom, READS)] * count
        if freedom == WRITES and count and self.random.random() < 0.6:
            freedoms = [FIXED] * count
            freedoms[self.random.randrange(count)] = WRITES
        return [self.number(scope, each, size - 1) for each in freedoms]

    def number(self, scope, freedom, size):
        forms = [self.arithmetic, self.arithmetic, self.choice, self.let, self.closure, self.call, self.call]
        forms += [self.do, self.case, self.template, self.values]
        forms += [self.loop, self.mutual, self.higher, self.maker] + [self.effect] * (2 if freedom == WRITES else 0)
        while size > 0 and self.random.random() < 0.9:
            if text := self.random.choice(forms)(scope, freedom, size):
                return text
        known = [name for name, kind in scope.items() if kind == Number() or (kind == Number(True) and freedom > FIXED)]
        if known and self.random.random() < 0.65:
            return self.random.choice(known)
        return str(self.random.choice([0, 1, 2, 3, 7, -5, 12, 2**62]))

    def arithmetic(self, scope, freedom, size):
        name = self.random.choice(["+", "+", "*", "-", "max", "min", "modulo", "quotient"])
        if name in ("modulo", "quotient"):
            return f"({name} {self.number(scope, freedom, size - 1)} {self.random.choice([3, -7])})"
        return (
            name not in scope and f"({name} {' '.join(self.operands(scope, freedom, size, self.random.randint(1, 3)))})"
        )

    def test(self, scope, freedom, size):
        kind = self.random.choice(["<", "=", ">=", "odd?", "and", "or", "not"] if size > 0 else ["<"])
        if kind in ("and", "or", "not"):
            return f"({kind} {' '.join(self.test(scope, freedom, size - 1) for _ in range(1 if kind == 'not' else 2))})"
        return f"({kind} {' '.join(self.operands(scope, freedom, size, 1 if kind == 'odd?' else 2))})"

    def choice(self, scope, freedom, size):
        test, yes, no = self.test(scope, freedom, size - 1), *(self.number(scope, freedom, size - 1) for _ in range(2))
        forms = [f"(cond [{test} {yes}] [else {no}])", f"(or (and {test} {yes}) {no})", f"(if {test} {yes} {no})"]
        return self.random.choice(forms[:2] if "if" in scope else forms)

    def let(self, scope, freedom, size):
        names, inner = self.names(2), dict(scope)
        in_turn = "let*" not in scope and self.random.random() < 0.5
        values = [] if in_turn else self.operands(scope, freedom, size, 2)
        for name in names:
            values += [self.number(inner, freedom, size - 1)] if in_turn else []
            inner[name] = Number(self.random.random() < 0.4)
        bindings = " ".join(f"({name} {value})" for name, value in zip(names, values, strict=True))
        return f"({'let*' if in_turn else 'let'} ({bindings}) {self.number(inner, freedom, size - 1)})"

    def function(self, scope, kind, size):
        parameters = {name: Number(self.random.random() < 0.3) for name in self.names(kind.arity)}
        return f"(lambda ({' '.join(parameters)}) {self.number(scope | parameters, kind.freedom, size - 1)})"

    def closure(self, scope, freedom, size):
        (name,), kind = self.names(1), Function(self.random.randint(0, 2), self.random.randint(FIXED, freedom))
        return f"(let (({name} {self.function(scope, kind, size)})) {self.number(scope | {name: kind}, freedom, size)})"

    def call(self, scope, freedom, size):
        known = [name for name, kind in scope.items() if isinstance(kind, Function) and kind.freedom <= freedom]
        if not known:
            return None
        name = self.random.choice(known)
        operands = " ".join(self.operands(scope, freedom, size, scope[name].arity))
        return f"({name} {operands})" if self.random.random() < 0.8 else f"(apply {name} (list {operands}))"

    def effect(self, scope, freedom, size):
        value, rest = (self.number(scope, freedom, size - 1) for _ in range(2))
        known = [name for name, kind in scope.items() if kind == Number(True)]
        action = f"(set! {self.random.choice(known)} (modulo {value} 1000))" if known else f"(write {value})"
        if "when" not in scope and self.random.random() < 0.3:
            action = f"(when {self.test(scope, freedom, 1)} {action})"
        return f"(begin {action} {rest})"

    def loop(self, scope, freedom, size):
        name, count, total = self.names(3)
        step = self.number(scope | {name: None, count: Number(), total: Number()}, freedom, size - 2)
        start = self.number(scope, freedom, size - 2)
        body = f"(cond ((= {count} 0) {total}) (else ({name} (- {count} 1) (modulo {step} 999))))"
        return f"(let {name} (({count} 2) ({total} {start})) {body})"

    def do(self, scope, freedom, size):
        count, total = self.names(2)
        inner = scope | {count: Number(), total: Number()}
        step, end = (self.number(inner, freedom, size - 2) for _ in range(2))
        start = self.number(scope, freedom, size - 2)
        return f"(do (({count} 2 (- {count} 1)) ({total} {start} (modulo {step} 999))) ((= {count} 0) {end}))"

    def case(self, scope, freedom, size):
        key, one, other, rest = (self.number(scope, freedom, size - 2) for _ in range(4))
        return f"(case {key} ((0 1 a) {one}) ((2 3 7) {other}) (else {rest}))"

    def template(self, scope, freedom, size):
        one, other, last = self.operands(scope, freedom, size - 1, 3)
        return f"(fold-left - 0 `(1 ,{one} ,@(vector->list `#(2 ,{other})) . (,{last})))"

    def values(self, scope, freedom, size):
        names = self.names(3)
        one, other, last = self.operands(scope, freedom, size - 1, 3)
        body = self.number(scope | {name: Number(self.random.random() < 0.4) for name in names}, freedom, size - 1)
        return f"(let-values ((({names[0]} {names[1]}) (values {one} {other})) (({names[2]}) {last})) {body})"

    def mutual(self, scope, freedom, size):
        one, other, count, late = self.names(4)
        outer = scope | {one: None, other: None, late: None}
        ends = [self.number(outer | {late: Number(), count: Number()}, freedom, size - 2) for _ in range(2)]
        bodies = [
            f"(cond ((< {count} 1) {end}) (else ({name} (- {count} 1))))"
            for end, name in zip(ends, (other, one), strict=True)
        ]
        start = self.random.choice([f"({one} 3)", f"({other} 1)", f"(apply {one} '(2))"])
        start = f"(cond ((number? {late}) {start}) (else 0))"
        value = self.number(outer, freedom, size - 2)
        if self.random.random() < 0.5:
            functions = f"(define ({one} {count}) {bodies[0]}) (define ({other} {count}) {bodies[1]})"
            return f"(let () {functions} (define {late} {value}) {start})"
        first, second = (f"(lambda ({count}) {body})" for body in bodies)
        return f"(letrec (({one} {first}) ({late} {value}) ({other} {second})) {start})"

    def higher(self, scope, freedom, size):
        return f"(fold-left {self.function(scope, Function(2, freedom), size - 1)} 1 '(2 3))"

    def maker(self, scope, freedom, size):
        name, state = self.names(2)
        kind = Function(1, freedom)
        made = f"((lambda ({state}) {self.function(scope | {state: Number(True)}, kind, size)}) 4)"
        return f"(let (({name} {made})) {self.number(scope | {name: kind}, freedom, size - 1)})"


def programs(first, count):
    return "".join(Generator(seed).program() for seed in range(first, first + count))
