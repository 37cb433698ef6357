"""Judges kernels by their machine code for an H100: instruction_count_test.py WRITE-PTX PTXAS.

These are counts, and not times. `nvdisasm` comes from PyPI's nvidia-cuda-nvdisasm.
"""

import importlib.metadata
import subprocess
import sys
import tempfile
import unittest

from assembled import count, kernels_of

WRITE_PTX, PTXAS = sys.argv.pop(1), sys.argv.pop(1)
NVDISASM = next(file.locate() for file in importlib.metadata.files("nvidia-cuda-nvdisasm") if file.name == "nvdisasm")
FOLDER = tempfile.TemporaryDirectory()
LOCAL = ("LDL", "STL")
LOCAL_BYTES = ("LDL.U8", "LDL.S8", "STL.U8", "STL.S8")


def kernels(name):
    return kernels_of(f"{FOLDER.name}/{name}.ptx", PTXAS, NVDISASM)


def loops(name):
    return [loop for kernel in kernels(name) for loop in kernel.loops]


def instructions(name):
    return [each for kernel in kernels(name) for each in kernel.instructions]


class Counts(unittest.TestCase):
    def assert_each_under(self, limit, found, unit):
        """Each loop takes fewer instructions than `limit` for each of the kind `unit`."""
        self.assertTrue(found)
        for loop in found:
            self.assertLess(len(loop) / count(loop, unit), limit, loop)

    def test_a_tiled_step_and_its_adjoint_take_under_20_instructions_a_point(self):
        for name in ("jacobi", "jacobi_gradient"):
            self.assert_each_under(
                20, [loop for loop in loops(name) if count(loop, "LDS") and count(loop, "FADD")], "STS"
            )

    def test_a_square_calls_no_power_function(self):
        self.assertEqual(count(instructions("jacobi_gradient"), "MUFU.EX2", "MUFU.LG2"), 0)

    def test_a_product_and_its_adjoint_are_nearly_all_multiplications(self):
        for name in ("product", "product_gradient"):
            self.assert_each_under(1.2, [loop for loop in loops(name) if count(loop, "FFMA")], "FFMA")

    def test_a_check_that_succeeds_uses_no_local_memory(self):
        for name in ("gather", "histogram"):
            self.assertEqual(count(instructions(name), *LOCAL_BYTES), 0)
            certain = [each for kernel in kernels(name) for each in kernel.certain]
            self.assertGreater(count(certain, "LDG"), 0)
            self.assertEqual(count(certain, *LOCAL), 0)

    def test_a_sort_votes_and_does_not_match(self):
        self.assertGreater(count(instructions("sort"), "VOTE"), 0)
        self.assertEqual(count(instructions("sort"), "MATCH"), 0)

    def test_a_scan_down_columns_has_several_loads_under_way(self):
        adding = [loop for loop in loops("column_scan") if count(loop, "FADD") and count(loop, "LDG") >= 4]
        self.assert_each_under(12, adding, "LDG")
        # Each of the two launches has such a loop, and the finish has two.
        self.assertEqual([count(loop, "STG") > 0 for loop in adding].count(True), 2)

    def test_a_thread_walks_its_row_in_under_15_instructions_an_element(self):
        self.assert_each_under(
            15, [loop for loop in loops("drawdowns") if count(loop, "FSEL") >= count(loop, "LDG") > 0], "LDG"
        )

    def test_colliding_updates_meet_by_votes(self):
        self.assertGreater(count(instructions("largest_at"), "VOTE"), 0)
        self.assertEqual(count(instructions("largest_at"), "MATCH"), 0)

    def test_the_sums_of_keys_update_only_integers(self):
        atomics = [each for each in instructions("sums_by_key") if each.startswith(("ATOM", "RED"))]
        self.assertTrue(atomics)
        self.assertEqual([each for each in atomics if ".F32" in each or ".F64" in each], [])

    def test_rewriting_calls_no_division_in_an_inner_loop_and_keeps_bytes_out_of_local_memory(self):
        found = kernels("rewriting")
        self.assertEqual([each.name for each in found if any(count(loop, "CALL") for loop in each.loops)], [])
        self.assertEqual([each.name for each in found if count(each.instructions, *LOCAL_BYTES)], [])


subprocess.run([WRITE_PTX, FOLDER.name], check=True)
unittest.main()
