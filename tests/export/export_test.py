"""Exports functions, and calls them in a process that has only the runtime.

Usage: export_test.py EXPORTER RUNTIME COMPILER SIMULATOR [TEST...]
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

EXPORTER, RUNTIME, COMPILER, SIMULATOR = (sys.argv.pop(1) for _ in range(4))
ROOT = Path(__file__).resolve().parents[2]
INCLUDES = [f"-I{ROOT / folder}" for folder in ("tests", "runtime/include", "dsl/include", "jit/include")]
IS_X86 = os.uname().machine == "x86_64"
ONE_SET = {"ESPALIER_CPU": "x86-64-v3"} if "avx2" in Path("/proc/cpuinfo").read_text() else {}
MAIN = """
#include "headers.inc"
#include "export/calls.hpp"
#include "export/no_executable_memory.hpp"
int main(int count, char**) {
  if (count == 1) forbid_executable_memory();
#include "calls.inc"
}
"""


class Export(unittest.TestCase):
    def export(self, cases, settings):
        """Gives what the compiled functions print."""
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        command = [EXPORTER, f"--test-case={cases}", f"--out={self.folder / 'doctest.txt'}"]
        environment = os.environ | settings | {"ESPALIER_EXPORT_TO": folder.name}
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
        self.assertEqual(done.returncode, 0, (self.folder / "doctest.txt").read_text())
        self.assertTrue(done.stdout)
        self.build()
        return done.stdout

    def build(self, main=MAIN):
        (self.folder / "main.cpp").write_text(main)
        objects = sorted(self.folder.glob("*.o"))
        libraries = [RUNTIME, f"-Wl,-rpath,{Path(RUNTIME).parent}", "-Wl,--fatal-warnings"]
        command = [COMPILER, "-std=c++20", "-I.", *INCLUDES, "main.cpp", *objects, *libraries, "-o", "user"]
        subprocess.run(command, cwd=self.folder, check=True)

    def call(self, settings, *command):
        command = command or ["./user"]
        return subprocess.check_output(command, cwd=self.folder, env=os.environ | settings, text=True)

    def expect_same(self, wanted, found):
        for number, lines in enumerate(zip(wanted.splitlines(), found.splitlines(), strict=True)):
            self.assertTrue(lines[0] == lines[1], f"line {number}:\n{lines[0][:300]}\n{lines[1][:300]}")

    def test_each_kind_of_kernel_on_each_instruction_set(self):
        wanted = self.export("kinds", {})
        self.expect_same(wanted, self.call({}))
        self.expect_same(wanted, self.call({"ESPALIER_THREADS": "3"} | ONE_SET))
        if IS_X86 and shutil.which("qemu-x86_64"):
            self.expect_same(wanted, self.call({}, "qemu-x86_64", "-cpu", "Nehalem", "./user", "unconfined"))

    def test_floating_results_arguments_and_errors(self):
        wanted = self.export("schedules,arguments,derivatives and trees,sweeps*", ONE_SET)
        for text in ("exporter.cpp", "by zero", "is outside", "is negative", "differ"):
            self.assertIn(text, wanted)
        self.expect_same(wanted, self.call(ONE_SET))
        self.check_refusals()

    def check_refusals(self):
        if ONE_SET:
            self.assertIn("was exported for x86-64-v3 and later", self.call({"ESPALIER_CPU": "x86-64"}))
        for header in self.folder.glob("*.hpp"):
            header.write_text(header.read_text().replace("std::complex<double>", "std::complex<float>"))
        any_rank, other_version = "function_8", "function_0"
        stale = self.folder / f"{other_version}.o"
        stale.write_bytes(re.sub(rb"(\d+\.\d+\.\d+-)[0-9a-f]{12}", rb"\1another-one!", stale.read_bytes()))
        statements = f"""
          calls::on_matrices({other_version});
          calls::report([] {{ return {any_rank}(es::use(calls::some_floats(8), {{2, 2, 2}})); }});
          const std::vector<calls::Point> none;
          calls::report([&] {{ return function_7(none, std::vector<std::complex<float>>(), calls::Point{{}}); }});"""
        self.build(MAIN.replace('#include "calls.inc"', statements))
        printed = self.call(ONE_SET)
        self.assertRegex(printed, "exported by Espalier [0-9.]+-another-one!, but this runtime is that of")
        self.assertIn("function_8 was not exported for arrays of the ranks [3]", printed)
        self.assertIn("function_7 was exported with other types", printed)

    def test_a_struct_whose_members_changed_places_is_refused(self):
        self.export("arguments", ONE_SET)
        (self.folder / "random").mkdir()
        types = (ROOT / "tests/random/types.hpp").read_text()
        swapped = types.replace("int x;", "int y;").replace("int16_t y;", "int16_t x;").replace("x, y);", "y, x);")
        (self.folder / "random/types.hpp").write_text(swapped)
        self.build()
        self.assertIn("function_2 was exported with other types", self.call(ONE_SET))

    def test_random_programs(self):
        self.expect_same(self.export("random", ONE_SET), self.call(ONE_SET))

    def test_on_a_gpu(self):
        driver = {"ESPALIER_CUDA_DRIVER": SIMULATOR}
        wanted = self.export("kinds", {"ESPALIER_TARGET": "cuda"})
        self.expect_same(wanted, self.call(driver, "./user", "unconfined"))

    def test_the_runtime_is_small_and_has_no_llvm(self):
        content = Path(RUNTIME).read_bytes()
        self.assertLess(len(content), 3_000_000)
        self.assertNotIn(b"4llvm", content)
        self.assertNotRegex(subprocess.check_output(["ldd", RUNTIME], text=True), "(?i)llvm|libespalier")


unittest.main()
