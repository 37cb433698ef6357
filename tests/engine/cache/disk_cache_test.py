"""The disk cache, between processes, and with everything that can go wrong in its folder.

Usage: disk_cache_test.py CACHE-USER LIBRARY SIMULATOR
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

USER, LIBRARY, SIMULATOR = sys.argv.pop(1), Path(sys.argv.pop(1)), sys.argv.pop(1)
ON_GPU = {"ESPALIER_TARGET": "cuda", "ESPALIER_CUDA_DRIVER": SIMULATOR}
BUILD_ID = rb"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0"


class Case(unittest.TestCase):
    def setUp(self):
        home = tempfile.TemporaryDirectory()
        self.addCleanup(home.cleanup)
        self.home = Path(home.name)
        self.folder = self.home / "espalier"
        self.emulator = []

    def start(self, *words, **settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ESPALIER_CACHE")}
        environment = inherited | {"XDG_CACHE_HOME": str(self.home)} | settings
        return subprocess.Popen([*self.emulator, USER, *words], env=environment, stdout=subprocess.PIPE, text=True)

    def finish(self, process):
        counts, _, problem = process.communicate(timeout=300)[0].partition("\n")
        self.assertEqual(process.returncode, 0)
        return json.loads(counts) | {"problem": problem}

    def expect(self, words, settings=None, **wanted):
        counts = self.finish(self.start(*words.split(), **(settings or {})))
        self.assertEqual({name: counts[name] for name in wanted}, wanted)
        return counts

    def expect_cold(self, words="programs", settings=None, **wanted):
        return self.expect(words, settings, programs=3, hits=0, **wanted)

    def expect_warm(self, words="programs", settings=None, **wanted):
        return self.expect(words, settings, programs=0, kernels=0, hits=3, **wanted)

    def files(self):
        return sorted(self.folder.iterdir())

    def plans(self):
        return sorted(self.folder.glob("*.plan"))

    def expect_whole_entries(self):
        self.assertEqual(len(self.plans()), 3)
        self.assertLessEqual({file.suffix for file in self.files()}, {".plan", ".code"})


class Sharing(Case):
    def test_a_second_process_compiles_nothing(self):
        for settings in ({}, ON_GPU, {"ESPALIER_FUSE": "0"}):
            with self.subTest(settings=settings):
                self.assertGreater(self.expect_cold(settings=settings)["kernels"], 0)
                self.expect_warm(settings=settings)

    def test_specialized_code_is_kept_too(self):
        for settings in ({}, ON_GPU):
            with self.subTest(settings=settings):
                self.assertGreater(self.expect_cold("eager programs wait", settings)["specialized"], 0)
                self.expect_warm("eager programs wait", settings, specialized=0)

    def test_a_literal_that_differs_between_processes_becomes_a_parameter(self):
        self.expect("literal=1", programs=1)
        self.expect("literal=2", programs=1)
        self.expect("literal=3", programs=0, kernels=0, hits=1)
        self.assertEqual(len(self.plans()), 1)

    def test_an_edited_program_compiles_only_the_kernel_that_changed(self):
        self.expect("stages=0", programs=1, kernels=3)
        self.expect("stages=1", programs=1, kernels=1)

    def test_two_processes_keep_each_others_specialized_versions(self):
        first = self.start("eager", "length=100", "wait", "stop", "length=200", "wait")
        os.waitpid(first.pid, os.WUNTRACED)
        self.expect("eager length=300 wait", specialized=1)
        first.send_signal(signal.SIGCONT)
        self.assertEqual(self.finish(first)["specialized"], 2)
        for length in (100, 200, 300):
            self.expect(f"eager length={length} wait", kernels=0, specialized=0)

    def test_a_process_that_flushes_to_zero_stores_true_constants(self):
        self.expect("flush-to-zero tiny-product", programs=1)
        self.expect("tiny-product", hits=1)

    def test_eight_writers_leave_one_whole_entry_for_each_program(self):
        for process in [self.start("programs") for _ in range(8)]:
            self.finish(process)
        self.expect_whole_entries()
        self.expect_warm()

    def test_a_process_may_exit_while_it_compiles(self):
        for _ in range(5):
            self.expect("clear eager programs exit", programs=3)
            self.expect_whole_entries()

    def test_compile_threads_are_not_tied_to_the_core_of_a_bound_caller(self):
        self.expect(f"eager compiling-on={len(os.sched_getaffinity(0))}", {"OMP_PROC_BIND": "true"})

    def test_the_folder_follows_the_environment(self):
        self.expect_cold(settings={"XDG_CACHE_HOME": "relative", "HOME": str(self.home)})
        self.assertEqual(len(list(self.home.glob(".cache/espalier/*.plan"))), 3)
        self.expect_cold(settings={"ESPALIER_CACHE_DIR": str(self.home / "a" / "b")})
        self.assertEqual(len(list(self.home.glob("a/b/*.plan"))), 3)
        self.expect_cold(settings={"ESPALIER_DISK_CACHE": "off"})
        self.assertFalse(self.folder.exists())
        self.assertIn("HOME", self.expect_cold(settings={"XDG_CACHE_HOME": "", "HOME": ""})["problem"])


class Size(Case):
    def test_users_see_the_size_and_clear_only_entries(self):
        counts = self.expect_cold()
        self.assertEqual(counts["entries"], len(self.files()))
        self.assertEqual(counts["bytes"], sum(file.stat().st_size for file in self.files()))
        (self.folder / "notes.plan").write_text("mine")
        self.expect("clear", entries=0, bytes=0)
        self.assertEqual([file.name for file in self.files()], ["notes.plan"])

    def test_the_entries_that_were_used_longest_ago_go_first(self):
        held = self.expect("program=0 program=1 program=2 program=3")["bytes"]
        limit = f"limit={held + self.plans()[0].stat().st_size * 7 // 8}"
        self.expect(f"{limit} program=0", hits=1)
        self.expect(f"{limit} program=4", entries=5)
        self.expect(f"{limit} program=0 program=2 program=3 program=4", hits=4)
        self.expect(f"{limit} program=1", hits=0)

    def test_an_entry_above_the_limit_is_not_kept(self):
        self.expect_cold("limit=100 programs", entries=0)


class Faults(Case):
    def test_a_damaged_entry_is_compiled_again(self):
        def flipped(at):
            return lambda whole: whole[:at] + bytes([whole[at] ^ 1]) + whole[at:][1:]

        self.expect_cold()
        cuts = [lambda whole: b"", lambda whole: whole[:20], lambda whole: whole[:-1], lambda whole: whole + b"x"]
        for damage in [*cuts, flipped(0), flipped(20), flipped(40), flipped(-300)]:
            for file in self.files():
                file.write_bytes(damage(file.read_bytes()))
            self.expect_cold()
        self.expect_warm()

    def test_an_entry_under_another_name_is_not_used(self):
        self.expect_cold()
        contents = [file.read_bytes() for file in self.files()]
        for file, content in zip(self.files(), contents[1:] + contents[:1], strict=True):
            file.write_bytes(content)
        self.expect_cold()

    def test_other_things_in_the_place_of_entries_are_misses(self):
        self.expect_cold()
        first, second, third = self.plans()
        kept = third.rename(self.home / "kept")
        third.symlink_to(kept)
        first.unlink()
        first.mkdir()
        second.unlink()
        os.mkfifo(second)
        self.expect_cold()

    def test_a_read_only_folder_is_still_read(self):
        self.expect("program=0")
        self.folder.chmod(0o500)
        self.expect("unprivileged program=0 programs", hits=1, programs=3, entries=2)
        self.folder.chmod(0o700)

    def test_a_file_in_the_place_of_the_folder_is_left_alone(self):
        self.folder.write_text("mine")
        self.assertIn("cannot be opened", self.expect_cold()["problem"])
        self.assertEqual(self.folder.read_text(), "mine")

    def test_a_full_disk_leaves_nothing(self):
        self.expect_cold("full-disk programs")
        self.assertEqual(self.files(), [])

    def test_what_a_killed_writer_left_is_ignored_and_removed(self):
        with self.start("killed", "programs") as killed:
            self.assertEqual(killed.wait(), -signal.SIGKILL)
        self.assertEqual([file.stat().st_size for file in self.files()], [100])
        self.expect_cold()
        self.expect_whole_entries()


class Privacy(Case):
    def test_the_folder_and_its_entries_are_the_users_alone(self):
        self.expect_cold()
        self.assertEqual({path.stat().st_mode & 0o077 for path in [self.folder, *self.files()]}, {0})

    def test_a_folder_that_others_can_write_is_not_used(self):
        entries = self.expect_cold()["entries"]
        for mode in (0o770, 0o1707):
            self.folder.chmod(mode)
            self.assertIn("can be written by other users", self.expect_cold()["problem"])
            self.expect("program=1")
            self.assertEqual(len(self.files()), entries)

    def test_an_entry_that_others_can_write_is_not_used(self):
        self.expect_cold()
        for file in self.files():
            file.chmod(0o666)
        self.expect_cold()

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a folder away")
    def test_a_folder_of_another_user_is_not_used(self):
        self.expect_cold()
        os.chown(self.folder, 12345, -1)
        self.assertIn("belongs to another user", self.expect_cold()["problem"])


class Staleness(Case):
    def with_changed_library(self, pattern, library=LIBRARY):
        """Settings that load a copy of a library, in which the byte after `pattern` is another."""
        content = bytearray(library.read_bytes())
        if pattern:
            content[re.search(pattern, content).end()] ^= 1
        (self.home / library.name).write_bytes(content)
        return {"LD_LIBRARY_PATH": str(self.home)}

    def test_entries_of_another_build_or_llvm_are_not_used(self):
        self.expect_cold()
        self.expect_warm(settings=self.with_changed_library(None))
        self.expect_cold(settings=self.with_changed_library(BUILD_ID))
        self.expect_cold(settings=self.with_changed_library(rb"LLVM (?=[\d.]+\w* for Espalier)"))

    @unittest.skipUnless(os.uname().machine == "x86_64", "ESPALIER_CPU names x86 processors")
    def test_entries_for_another_processor_are_not_used(self):
        self.expect_cold()
        self.expect_cold(settings={"ESPALIER_CPU": "x86-64"})

    def test_entries_for_other_math_libraries_are_not_used(self):
        linked = subprocess.check_output(["ldd", LIBRARY], text=True)
        self.expect("math", programs=1)
        for name in ("libsleef", "libm"):
            library = Path(re.search(rf"{name}\.so\S* => (\S+)", linked)[1])
            self.expect("math", self.with_changed_library(None, library), hits=1)
            self.expect("math", self.with_changed_library(BUILD_ID, library), hits=0)
            (self.home / library.name).unlink()

    @unittest.skipUnless(os.uname().machine == "x86_64" and shutil.which("qemu-x86_64"), "QEMU plays an old processor")
    def test_a_processor_without_fma_runs_no_entry_that_needs_it(self):
        if b"__asan_init" in Path(USER).read_bytes():
            self.skipTest("QEMU cannot map the sanitizer's shadow memory")
        settings = {"ESPALIER_CPU": "x86-64-v2"}
        self.expect("math", settings, programs=1)
        self.emulator = ["qemu-x86_64", "-cpu", "Nehalem"]
        self.expect("math", settings)
        self.expect("math", settings, hits=1)

    def test_code_for_another_gpu_is_not_used(self):
        kernels = self.expect_cold(settings=ON_GPU)["kernels"]
        self.expect("capability=90 programs", ON_GPU, kernels=kernels)
        self.expect_warm("capability=90 programs", ON_GPU)
        self.expect_warm(settings=ON_GPU)


if __name__ == "__main__":
    unittest.main()
