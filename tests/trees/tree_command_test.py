"""espalier-tree on files as people save them, on malformed ones, and on very large ones.

Usage: tree_command_test.py ESPALIER-TREE LARGEST-TREE
"""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import unittest
import unittest.mock
from pathlib import Path

COMMAND, LARGEST = sys.argv.pop(1), int(sys.argv.pop(1))


def attempt(content, *options, name="input.scm"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return subprocess.run([COMMAND, *options, name], cwd=folder, capture_output=True, encoding="utf-8", check=False)


class Case(unittest.TestCase):
    def output(self, content, *options, **where):
        done = attempt(content, *options, **where)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def refuses(self, content, message, *options, **where):
        with self.subTest(content=content[:50]):
            done = attempt(content, *options, **where)
            self.assertIn(message, done.stderr)
            self.assertGreater(done.returncode, 0)
            self.assertEqual(done.stdout, "")


class Rules(Case):
    def rules(self, text):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        Path(folder, "my.rules").write_bytes(text if isinstance(text, bytes) else text.encode())
        return "--rules", str(Path(folder, "my.rules")), "--target", "interpreter"

    def test_s_expressions_keep_their_spelling(self):
        rules = self.rules("(=> (twice ?f) (?f (?f))) (=> (?a . ?b) #(?b ?a)) (=> (quote q) (name q)) (=> 7 (x . 8))")
        self.assertEqual(
            self.output("(twice 'g) [+05 1.50 `(a ,b)] (p . q) 'q 7", *rules),
            "('g ('g))\n[+05 1.50 `(a ,b)]\n#(q p)\n(name q)\n#(8 x)\n",
        )

    def test_a_file_of_rules_may_have_a_byte_order_mark_and_any_line_ends(self):
        for encoding in ("utf-8-sig", "utf-16"):
            rules = self.rules("; é\r\n(=> é\r\n  e)\r\n".encode(encoding))
            self.assertEqual(self.output("(é)", *rules), "(e)\n")

    def test_rules_come_before_the_passes_of_scheme(self):
        rules = self.rules("(=> (inc ?x) (+ ?x 1))")
        self.assertEqual(self.output("(inc (inc 3))", *rules, "--passes", "fold"), "5\n")

    def test_json_members_match_by_name_and_value(self):
        rules = self.rules(
            '(=> (object ?a... ("kind" "Cast") ?b... ("inner" (array ?x)) ?c...) ?x) (=> ("old" ?v) ("n\\u00e9w" ?v))'
        )
        cast = {"id": 1, "kind": "Cast", "inner": [{"kind": "Cast", "inner": [{"old": None, 'a"b': 1.5}]}]}
        others = [{"name": "Cast", "inner": [1]}, {"Cast": "kind"}, "old"]
        output = self.output(json.dumps([cast, *others]), *rules, name="tree.json")
        self.assertEqual(json.loads(output), [{"néw": None, 'a"b': 1.5}, *others])

    def test_a_json_member_may_have_any_name(self):
        rules = self.rules("(=> (object ?a... (?_ null) ?b...) (object ?a... ?b...)) (=> (?key 1) (?key 2))")
        output = self.output('{"a": null, "b": {"c": 1, "d": null}, "e": [null, 1]}', *rules, name="tree.json")
        self.assertEqual(json.loads(output), {"b": {"c": 2}, "e": [None, 1]})

    def test_what_a_format_cannot_hold_is_refused(self):
        for rule, message in [
            ("(=> 1 one)", "tree.json:1:7: the rules have rewritten this, and one is not valid"),
            ('(=> ("a" ?v) ?v)', "a member of an object must have the form"),
            ('(=> ("a" ?v) ("b" ?v))', 'two members with the name "b"'),
            ('(=> 1 ("c" 2))', "has children, but is no object or array"),
        ]:
            self.refuses('{"a": 1, "b": 2}', message, *self.rules(rule), name="tree.json")
        self.refuses("(a . b)", "a dot can only come", *self.rules("(=> (a ?rest...) (?rest...))"))
        for byte in ["x", "256", "(1)"]:
            self.refuses(
                "#u8(1 7)", "1:7: the rules have rewritten this, and a bytevector", *self.rules(f"(=> 7 {byte})")
            )

    def test_a_limit_names_the_rule_that_grew_the_tree(self):
        rules = self.rules("(=> (dup ?x) (pair ?x ?x))\n(=> (big) (a b c d e f g h i j k))")
        done = attempt("(dup 1) (big) (big) (big) (big)", *rules, "--most-nodes", "30")
        self.assertRegex(done.stderr, r"^espalier-tree: rewrite: the rule at \S*my.rules:2:1 grows the tree beyond 30")

    def test_faults_of_rules_name_their_file(self):
        self.refuses("a", "my.rules:2:7: the left side has no ?b", *self.rules("\n(=> a ?b)"))
        self.refuses("a", "my.rules:1:1 still matches", *self.rules("(=> a a)"), "--most-nodes", "9")


class JsonKinds(Case):
    def test_json_lines_are_a_forest(self):
        lines = '{"a": 1, "b": [2]}\r\n\r\n// note\r\n7\r\n"x,y" \r\n[{"b":\r\n 3}]'
        for options, name in [((), "log.JSONL"), (("--read", "jsonl"), "log.txt")]:
            output = self.output(lines, "--passes", "remove:b", *options, name=name)
            self.assertEqual(output, '{"a":1}\n7\n"x,y"\n[{}]\n')
        self.assertEqual(self.output("\n", name="log.jsonl"), "")
        self.refuses("1\n2,\n3", "log.jsonl:2:2: in JSON Lines, no comma", name="log.jsonl")
        self.refuses("1\n[2] [3]", "log.jsonl:2:5: in JSON Lines, each value starts a line", name="log.jsonl")

    def test_a_kind_tells_names_from_types_and_matches_values(self):
        text = '[{"string": 1, "kind": "A"}, {"kind": "B", "n": 2}, "A"]'
        for kind, wanted in [
            (".string", [{"kind": "A"}, {"kind": "B", "n": 2}, "A"]),
            ("@string", [{"string": 1}, {"n": 2}]),
            (".kind=A", [{"kind": "B", "n": 2}, "A"]),
            (".n=2", [{"string": 1, "kind": "A"}, "A"]),
        ]:
            self.assertEqual(json.loads(self.output(text, "--passes", f"remove:{kind}", name="a.json")), wanted)


class Outputs(Case):
    def test_profile(self):
        with unittest.mock.patch.dict(os.environ, ESPALIER_PROFILE="1"):
            done = attempt("(a (b))", "--passes", "remove:b")
        self.assertEqual(done.stdout, "(a)\n")
        self.assertIn("nearest smaller over [4]", done.stderr)

    def test_reports_group_kernels_by_pass(self):
        with unittest.mock.patch.dict(os.environ, ESPALIER_PROFILE="1"):
            done = attempt("(define (f x) (g (h (+ 1 2)) x))", "--passes", "fold,flatten", "--explain")
        plan, profile = done.stderr.split("GB/s")
        self.assertRegex(plan, r"(?s)in resolve:\n[^\n]*kernel.*in fold_constants:\n.*in flatten_expressions:\n")
        for name in ["resolve", "fold_constants", "flatten_expressions"]:
            self.assertEqual(len(re.findall(rf"\d in {name}:\n", profile)), 1)
        of_resolve = re.split(r"\d in \w+:|outside the", profile.split(" in resolve:")[1])[0]
        self.assertIn("nearest smaller over", of_resolve)
        self.assertNotIn("flatten_expressions.cpp", of_resolve)

    def test_table(self):
        table = self.output(
            '(f (g "a\tb") x)', "--mark", "g", "--columns", "parent,size,sibling,coordinates,ancestor,group"
        )
        self.assertEqual(
            [line.split("\t") for line in table.splitlines()],
            [
                ["node", "depth", "kind", "text", "parent", "size", "sibling", "coordinates", "ancestor", "group"],
                ["0", "0", "list", "", "-1", "6", "0", "1", "-1", "0"],
                ["1", "1", "symbol", "f", "0", "1", "0", "1.1", "-1", "1"],
                ["2", "1", "list", "", "0", "3", "1", "1.2", "-1", "1"],
                ["3", "2", "symbol", "g", "2", "1", "0", "1.2.1", "2", "2"],
                ["4", "2", "string", '"a\\tb"', "2", "1", "1", "1.2.2", "2", "2"],
                ["5", "1", "symbol", "x", "0", "1", "2", "1.3", "-1", "1"],
            ],
        )

    def test_table_of_a_program(self):
        table = self.output(
            "(lambda (x) (+ x (* 2 3)))", "--passes", "fold", "--mark", "lambda", "--columns", "ancestor"
        )
        self.assertEqual(
            table.splitlines()[3:], ["2\t1\toperation\t+\t0", "3\t2\tvariable\tx\t0", "4\t2\tinteger\t6\t0"]
        )

    def test_table_shows_a_constant_whole(self):
        table = self.output("'(a \\x41;b)", "--passes", "fold", "--output", "table", "--target", "interpreter")
        self.assertIn("constant", table)
        self.assertIn("(a \\\\x41;b)", table)

    def test_each_pass_of_the_optimizer_can_be_printed(self):
        with unittest.mock.patch.dict(os.environ, ESPALIER_PRINT="1", ESPALIER_DISK_CACHE="0"):
            done = attempt("(a)", "--columns", "parent")
        took = r", which took [\d.]+ ms\n"
        self.assertRegex(done.stderr, rf"(?s)after elaborate{took}%\d+ = .*after make_kernels{took}.*results \[%\d+")

    def test_text_stays_text_in_graphviz(self):
        dot = self.output('("a\\"]; &lt;\n" b)', "--output", "dot", "--mark", "symbol")
        self.assertIn('n1 [label="string\\n\\"a\\\\\\"]; &amp;lt;\\n\\""];\n  n0 -> n1;', dot)
        self.assertIn('n2 [label="symbol\\nb", style=filled];', dot)

    def test_edits(self):
        text = "(a (note 1 (note 2)) 'b . c)"
        for passes, wanted in [
            ("remove:note", "(a 'b . c)\n"),
            ("splice:note", "(a note 1 note 2 'b . c)\n"),
            ("wrap:number,remove:quote", "(a (note (1) (note (2))) . c)\n"),
            ("lift:note", "(a tree-1 'b . c)\n(note 1 tree-2)\n(note 2)\n"),
            ("remove:symbol", "((1 (2)) ())\n"),
        ]:
            self.assertEqual(self.output(text, "--passes", passes), wanted)

    def test_json(self):
        value = {'é"\n': [1.5e3, None, True, {"secret": "\ud83d\ude00\\"}, [], {}], "secret": [10**30]}
        text = json.dumps(value)

        def edited(passes):
            return json.loads(self.output(text, "--passes", passes, name="a.json"))

        self.assertEqual(json.loads(self.output(text, name="a.JSON")), json.loads(text))
        self.assertEqual(edited("remove:secret"), {'é"\n': [1500, None, True, {}, [], {}]})
        self.assertEqual(edited("lift:secret")[0]["secret"], {"$ref": "#/2"})
        self.assertEqual(edited("wrap:secret")["secret"], [[10**30]])
        self.assertEqual(list(edited("splice:array")), ["0", "1", "2", "3", "4", "5"])
        self.assertEqual(self.output("1e999", "--read", "json"), "1e999\n")

    def test_edited_json_loses_nothing(self):
        for text, passes, wanted in [
            ('{"a": {"x": 1}, "x": 2, "x_2": 3}', "splice:a", {"x": 1, "x_3": 2, "x_2": 3}),
            ('{"1": 0, "a": [5]}', "splice:a", {"1": 0, "1_2": 5}),
            ('{"a": {"b": 1}}', "lift:a,splice:object", [{"$ref": "#/removed"}, 1]),
            ('["\\ud800", 1]', "remove:number", ["\ud800"]),
        ]:
            self.assertEqual(json.loads(self.output(text, "--passes", passes, name="a.json")), wanted)

    def test_a_table_holds_no_control_characters(self):
        self.assertIn("\t\\x00\\x1b[\t", self.output('{"\\u0000\\u001b[": 1}', "--output", "table", name="a.json"))

    def test_a_kind_that_no_node_has_gets_a_warning(self):
        done = attempt("(a)", "--passes", "remove:lsit")
        self.assertEqual((done.returncode, done.stdout), (0, "(a)\n"))
        self.assertIn("no node is of the kind lsit", done.stderr)

    def test_plan_and_time_leave_the_output_alone(self):
        done = attempt("(+ 1 2)", "--passes", "fold", "--explain", "--time")
        self.assertEqual(done.stdout, "3\n")
        self.assertRegex(done.stderr, r"(?s)kernels.*nearest smaller.*compile \d+\.\d ms, run")


class Files(Case):
    def test_as_people_save_them(self):
        text = "#!r6rs\n; é\n(define\t[größe x] #| a #| b |# |# #;(no) (*\u3000x\u00a0(+ 1 2)))\n"
        for content in [text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.encode("utf-16")]:
            self.assertEqual(
                self.output(content, "--passes", "fold", "--target", "interpreter"), "(define (größe x) (* x 3))\n"
            )
        self.assertEqual(self.output('\ufeff// a\r\n{"a//":\t/* b */ 1}\r\n', name="a.json"), '{\n  "a//": 1\n}\n')

    def test_json_is_recognized_under_any_name_and_in_a_pipe(self):
        for value in [{"type": "Point", "at": [1.5, 2], "name": "a;b (c"}, [1, [2, 3]], [{"a": None}], [], "\\", True]:
            for text in (json.dumps(value), json.dumps(value, separators=(",", ":")), json.dumps(value, indent=2)):
                for content in (text.encode(), f"\ufeff\r\n// (a\r\n{text}\r\n".encode(), text.encode("utf-16")):
                    with self.subTest(content):
                        self.assertEqual(json.loads(self.output(content, name="map.geojson")), value)
                        piped = subprocess.run([COMMAND, "-"], input=content, capture_output=True, check=True)
                        self.assertEqual(json.loads(piped.stdout), value)
        edited = self.output('{"a": 1, "b": 2}', "--passes", "remove:a", "--target", "interpreter", name="data")
        self.assertEqual(json.loads(edited), {"b": 2})

    def test_what_only_looks_like_json_is_refused(self):
        for content in [
            '{"a": 1}\n{"a": 2}\n',
            '\x1e{"a": 1}\n',
            "[1, 2]\n[3, 4]\n",
            "[[1, NaN]]",
            '{"a": 1,}',
            "{'a': 1}",
            '{"a": [1, 2',
            '```json\n{"a": 1}\n```\n',
            'HTTP/1.1 200 OK\n\n{"a": 1}',
        ]:
            self.refuses(content, "--read json", name="map.geojson")
        self.refuses('{"a": 1}', "--read json", "--passes", "fold", name="map.geojson")

    def test_s_expressions_are_not_taken_for_json(self):
        for text in ["[a [b 1]]\n", "(match x [(if ,a ,b) 1] [,c {2}])\n", "`[a ,b]\n", "|{|\n", "1\n2\n"]:
            self.assertEqual(self.output(text), text)
        self.assertEqual(self.output("[1 ,2]", "--read", "sexp"), "[1 ,2]\n")

    def test_numbers_and_symbols(self):
        numbers = "1 -2 +3 .5 1. 1/2 1e3 -1.5E-3 +inf.0 #xfF #e1.5 #b101 1+2i +i"
        symbols = "+ - ... 1+ -1+ 1- ->x 1/ e1 inf.0 1e"
        kinds = [
            line.split("\t")[2] for line in self.output(f"{numbers} {symbols}", "--output", "table").splitlines()[1:]
        ]
        self.assertEqual(kinds, ["number"] * len(numbers.split()) + ["symbol"] * len(symbols.split()))

    def test_malformed_s_expressions(self):
        for content, message in [
            ("(a\r\n (é (b)", "input.scm:2:2: this ( is never closed"),
            ("(é]", "1:3: this ] cannot close a ("),
            ("a )", "1:3: this ) closes nothing"),
            ('a\n"b', '2:1: this " is never closed'),
            ("#| a", "1:1: this comment is never closed"),
            ("(a ')", "1:4: nothing follows this '"),
            ("(a . b c)", "1:8: only one datum"),
            ("(. a)", "1:2: a dot"),
            ("(a .)", "1:5: a datum must follow"),
            ("#0=(a)", "1:1: the notation #0= is not supported"),
            (b"a\n b\xe9 c", "2:3: this is not UTF-8"),
            (b"a\0", "1:2: this is a zero byte"),
        ]:
            self.refuses(content, message)

    def test_a_backslash_at_the_end_of_the_file_escapes_nothing(self):
        self.refuses("a b\\", "1:4: nothing follows this \\")

    def test_malformed_json(self):
        for content, message in [
            ("", "1:1: the file holds no JSON value"),
            ("[1,\n 2", "1:1: this [ is never closed"),
            ("[1,\n tru]", "2:2: this is not a number"),
            ('["a\tb"]', "1:4: a string cannot hold this control character"),
            ("[1}", "1:3: this } cannot close a ["),
            ("[\\]", "1:2: a backslash can only be inside a string"),
            ("[01]", "1:2: this is not a number"),
            ("[1 2]", "1:4: a comma"),
            ("[1,]", "1:4: a value must come here"),
            ('{"a" 1}', "1:6: a name in double quotes and a colon"),
            ('{\n"a": "b\n}', "2:6: this string is not closed"),
            ('["\\q"]', "1:3: JSON has no such escape"),
            ('["\\u12"]', "1:3: JSON has no such escape"),
            ('{"\\ud800": 1}', "1:2: this name holds half of a surrogate pair"),
            ("1, 2", "1:4: a JSON file holds one value"),
            ("{} {}", "1:4: a JSON file holds one value"),
        ]:
            self.refuses(content, message, name="a.json")

    def test_unsupported_scheme(self):
        for content, message in [
            ("(f 1)\n(g (guard (e) 1))", "2:4: the form guard is not supported"),
            ("(f ,b)", "1:4: a comma can only be inside a quasiquotation"),
            ("`(a . ,@b)", "1:7: a ,@ can only be a member"),
            ("`(a unquote b)", "1:5: write this end of a list with a dot"),
            ("(do ((i)) (#t))", "1:6: this must have the form (name expression [step])"),
            ("(case 1 (else 1) ((2) 3))", "1:9: an else clause must be the last"),
            ("(let-values (((a) 1) ((a) 2)) a)", "1:24: a is bound twice"),
            ("(import (prefix (scheme base) s:))", "1:9: only whole libraries of the standards"),
            ("(f) (import (rnrs))", "1:5: an import must come before all other forms"),
            ("(define-record-type p (fields x))", "1:1: the form define-record-type of R6RS is not supported"),
            ("(import (rnrs)) (define-record-type p (make) p?)", "define-record-type of R6RS is not supported"),
            ("(define-record-type p (make z) p? (x get))", "1:29: the record type has no such field"),
            ("(define-record-type p (make) p? (x get) (x other))", "1:42: x is bound twice"),
            ("(let () (define-record-type p (make) p?) p)", "1:42: p is a record type"),
            ("(if)", "1:1: this must have the form (if test"),
            ("(let ((x)) x)", "1:7: this must have the form (name expression)"),
            ("(lambda (x x) x)", "1:12: x is bound twice"),
            ("(lambda (1) 1)", "1:10: a name must come here"),
            ("(f (define x 1))", "1:4: a definition can only be"),
            ("(define (f) (define x 1))", "1:1: this body has no expression"),
            ("(map if x)", "1:6: if is syntax"),
            ("(cond (else 1) (2))", "1:7: an else clause must be the last"),
            ('(f "a\\q")', "1:6: Scheme has no such escape"),
            ("(f #\\foo)", "1:4: Scheme has no character"),
            ("'#vu8(1 300)", "1:9: a bytevector holds integers"),
            ("(list x#t)", "1:8: a # ends a name"),
            ("()", "1:1: this must have the form (function"),
        ]:
            self.refuses(content, message, "--passes", "fold")

    def test_all_unsupported_forms_are_reported_at_once(self):
        program = "(delay (f))\n(define (g) (define-values (a) 1) (parameterize () (h)))\n(delay 2)\n"
        for message in [
            "1:1: the form delay is not supported (2 uses)\n",
            "2:13: the form define-values is not supported\n",
            "2:35: the form parameterize is not supported\n",
        ]:
            self.refuses(program, message, "--passes", "fold")
            self.refuses(program + "(if)", message, "--passes", "fold")

    def test_bad_options(self):
        self.refuses("a", 'there is no pass "flod"', "--passes", "flod")
        self.refuses("a", "cannot be mixed", "--passes", "fold,remove:a")
        self.refuses("a", "needs --mark", "--columns", "group")
        self.refuses("a", "the kinds of a Scheme program are", "--read", "scheme", "--mark", "nothing")
        missing = subprocess.run([COMMAND, "no-such.scm"], capture_output=True, encoding="utf-8", check=False)
        self.assertIn("no-such.scm: cannot be read", missing.stderr)


class Sizes(Case):
    def test_a_file_beyond_the_limit_is_not_read(self):
        with tempfile.NamedTemporaryFile() as file:
            file.truncate(1 << 40)
            done = subprocess.run([COMMAND, file.name], capture_output=True, encoding="utf-8", check=False, timeout=60)
        self.assertIn("at most 2 GiB", done.stderr)

    def test_nothing_and_one_node(self):
        for text in ("", "a\n"):
            self.assertEqual(attempt(text, "--passes", "wrap:b,lift:b,splice:b,remove:b").stdout, text)
            self.assertEqual(self.output(text, "--passes", "fold,prune,flatten,lift", "--target", "interpreter"), text)
        self.assertEqual(len(attempt("", "--mark", "a", "--columns", "coordinates,group").stdout.splitlines()), 1)

    def test_a_chain_and_a_star(self):
        self.assertTrue(
            self.output("(" * LARGEST + "a" + ")" * LARGEST, "--passes", "remove:symbol")
            == "(" * LARGEST + ")" * LARGEST + "\n"
        )
        self.assertEqual(
            self.output("[" * LARGEST + "1" + "]" * LARGEST, "--passes", "splice:array", name="a.json"), "1\n"
        )
        table = self.output("(" + "a " * LARGEST + ")", "--columns", "parent,size")
        self.assertTrue(table.endswith(f"\n{LARGEST}\t1\tsymbol\ta\t0\t1\n"))
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, 10**9 + 200 * LARGEST)

    def test_a_deep_sum(self):
        depth = LARGEST // 10
        self.assertEqual(self.output("(+ 1 " * depth + "0" + ")" * depth, "--passes", "fold"), f"{depth}\n")
        flat = self.output("(+ 1 " * depth + "x" + ")" * depth, "--passes", "fold,flatten").split()
        self.assertEqual(flat[:5] + flat[-3:], ["(let*", "((t_1", "(+", "1", "x))", "(+", "1", f"t_{depth - 1}))"])

    def test_deep_scopes(self):
        depth = LARGEST // 100
        text = (
            "(define (f y) "
            + "(let ((x 0)) "
            + "(let ((x (+ x 1))) (lambda () " * depth
            + "(g x y)"
            + "))" * depth
            + "))"
        )
        lifted = self.output(text, "--passes", "fold,prune,lift")
        self.assertTrue(lifted.endswith(f"(define (lambda_{depth} y) (g {depth} y))\n"))


if __name__ == "__main__":
    unittest.main()
