"""The names of kernels, as the real gdb and perf show them.

Usage: kernel_names_test.py TWO-LLVMS
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)
FOLD = r"espalier_fold_[0-9a-f]{8}"


class Case(unittest.TestCase):
    def setUp(self):
        home = tempfile.TemporaryDirectory()
        self.addCleanup(home.cleanup)
        self.home = Path(home.name)

    def environment(self, **settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ESPALIER_")}
        return inherited | {"XDG_CACHE_HOME": str(self.home), "HOME": str(self.home), "DEBUGINFOD_URLS": ""} | settings

    def output(self, *command, **settings):
        done = subprocess.run(command, env=self.environment(**settings), capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def require(self, *probe):
        if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True).returncode != 0:
            self.skipTest(f"{probe[0]} does not work here")

    def run_with_map(self, *words, prepare=lambda path: None, **settings):
        """Gives the path of the program's map, and its standard error. A shell holds its process ID for `prepare`."""
        command = ["sh", "-c", 'read -r _; exec "$@"', "sh", PROGRAM, *words]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, env=self.environment(**settings), text=True, **pipes)
        path = Path(f"/tmp/perf-{process.pid}.map")
        path.unlink(missing_ok=True)
        self.addCleanup(path.unlink, missing_ok=True)
        prepare(path)
        errors = process.communicate("\n", timeout=300)[1]
        self.assertEqual(process.returncode, 0, errors)
        return path, errors


class Gdb(Case):
    def test_stops_in_kernels_from_the_disk_and_in_the_other_llvms_code(self):
        self.require("gdb", "-batch", "-nx", "-return-child-result", "-ex", "run", "true")
        names = self.run_with_map(ESPALIER_PERF="1")[0].read_text()
        fold, scan = re.search(FOLD, names)[0], re.search(r"espalier_scan_\w{8}", names)[0]
        commands = ["set breakpoint pending on", f"tbreak {fold}", "tbreak host_square", f"tbreak {scan}"]
        # The steps take it past the prologue, where only the kernel's own unwind table leads to its caller.
        commands += ["run", "stepi 20", "backtrace", "continue", "continue", "echo LISTING\\n"]
        commands += ["info functions ^espalier_[fs]", "continue"]
        text = self.output("gdb", "-batch", "-nx", *(f"-ex={each}" for each in commands), PROGRAM)
        self.assertEqual(re.findall(r"Temporary breakpoint \d, \S+ in (\w+)", text), [fold, "host_square", scan])
        self.assertRegex(text, rf"#0 +\S+ in {fold} \(\)\n#1 +\S+ in .*espalier::detail::")
        self.assertRegex(text, r"#\d+ +\S+ in main ")
        after_first_engine = text.partition("LISTING")[2]
        self.assertIn(scan, after_first_engine)
        self.assertNotIn(fold, after_first_engine)
        self.assertIn("all agree", text)


class Perf(Case):
    def test_reports_time_in_a_specialized_kernel(self):
        data = self.home / "perf.data"
        record = ["perf", "record", "--no-buildid", "--no-bpf-event", "-e", "cpu-clock:u", "-o", data]
        self.require(*record, "true")
        process = self.output(*record, "sh", "-c", 'echo $$; exec "$0" busy', PROGRAM, ESPALIER_PERF="1").strip()
        self.addCleanup(Path(f"/tmp/perf-{process}.map").unlink)
        self.assertRegex(self.output("perf", "report", "-i", data, "--stdio", "--sort=symbol"), FOLD + "_specialized")

    def test_writes_no_map_unless_asked(self):
        self.assertFalse(self.run_with_map()[0].exists())
        self.assertFalse(self.run_with_map(ESPALIER_PERF="0")[0].exists())

    def test_keeps_other_lines_and_never_reuses_an_address(self):
        path, _ = self.run_with_map(prepare=lambda path: path.write_text("10 8 other\n"), ESPALIER_PERF="1")
        lines = [line.split() for line in path.read_text().splitlines()]
        self.assertEqual(lines[0], ["10", "8", "other"])
        self.assertEqual({name.split("_")[1] for _, _, name in lines[1:]}, {"fold", "scan", "map"})
        ranges = sorted((int(start, 16), int(start, 16) + int(size, 16)) for start, size, _ in lines)
        for (start, end), (following, _) in zip(ranges, ranges[1:], strict=False):
            self.assertTrue(start < end <= following)

    def test_writes_through_no_link_and_into_no_pipe(self):
        other = self.home / "other"
        other.touch()
        for prepare in (lambda path: path.symlink_to(other), os.mkfifo):
            _, errors = self.run_with_map(prepare=prepare, ESPALIER_PERF="1")
            self.assertEqual(errors.count("is not a plain file"), 1)
        self.assertEqual(other.read_text(), "")


unittest.main()
