"""Passes arrays to and from pyarrow through the Arrow C data interface."""

import ctypes
import sys
import unittest

import pyarrow as pa

BRIDGE = ctypes.CDLL(sys.argv.pop(1))
TRACK = pa.struct([("is_muon", pa.bool_()), ("unused", pa.string()), ("charge", pa.int16()), ("energy", pa.float32())])


class Slots:
    """Room for an ArrowSchema and an ArrowArray."""

    def __init__(self, array=None):
        self.schema, self.array = (ctypes.c_int64 * 9)(), (ctypes.c_int64 * 10)()
        if array is not None:
            array._export_to_c(ctypes.addressof(self.array), ctypes.addressof(self.schema))

    def call(self, name, result_type, *more):
        function = getattr(BRIDGE, name)
        function.restype = result_type
        return function(self.schema, self.array, *more)

    def take(self):
        array = pa.Array._import_from_c(ctypes.addressof(self.array), ctypes.addressof(self.schema))
        array.validate(full=True)
        return array


def through(name, array):
    slots = Slots(array)
    message = slots.call(name, ctypes.c_char_p)
    found = slots.take()
    if message:
        assert found.equals(array), "a refused array stays the caller's"
        raise ValueError(message.decode())
    return found.to_pylist()


def slices(array):
    return [array, array[1:], array[3:-1], array[2:2], array[1:][1:]]


class Exchange(unittest.TestCase):
    def check_reversal(self, name, array, convert=lambda each: each):
        for part in slices(array):
            self.assertEqual(through(name, part), [convert(each) for each in reversed(part.to_pylist())])

    def test_numbers_and_fixed_lists(self):
        self.check_reversal("reversed_numbers", pa.array([k / 4 for k in range(20)]))
        pairs = pa.array([[k, -k] for k in range(9)], pa.list_(pa.int32(), 2))
        self.check_reversal("reversed_rows", pairs)
        self.check_reversal("reversed_points", pa.StructArray.from_arrays([pairs[1:]], ["at"]))

    def test_strings_are_rows_of_bytes(self):
        for kind in (pa.string(), pa.large_string()):
            words = pa.array(["to", "", "bé", "or", "not", ""], kind)
            self.check_reversal("reversed_strings", words, lambda word: list(word.encode()))

    def test_lists_of_lists_with_either_width_of_offset(self):
        pages = [[[1, 2], []], [], [[3]], [[], [4, 5, 6]], [[7]], [[8]]]
        for outer, inner in [(pa.list_, pa.list_), (pa.large_list, pa.list_), (pa.list_, pa.large_list)]:
            self.check_reversal("reversed_pages", pa.array(pages, outer(inner(pa.int32()))))

    def test_lists_of_structs_over_sliced_columns(self):
        tracks = pa.array([(k % 3 > 0, None, k - 9, k / 2) for k in range(30)], TRACK)[3:]
        for events in slices(pa.ListArray.from_arrays([1, 3, 3, 12, 13, 20, 26], tracks)):
            wanted = [
                [{name: track[name] for name in ("energy", "charge", "is_muon")} for track in event if track["is_muon"]]
                for event in events.to_pylist()
            ]
            self.assertEqual(through("muons", events), wanted)

    def test_a_struct_that_holds_lists_gives_its_columns(self):
        rows = pa.array([list(range(k)) for k in range(8)], pa.list_(pa.int32()))
        table = pa.StructArray.from_arrays([pa.array(range(9), pa.int32())[1:], rows], ["weight", "row"])
        for part in slices(table):
            self.assertEqual(through("weighted_sums", part), [r["weight"] * sum(r["row"]) for r in part.to_pylist()])

    def test_nulls_are_refused_unless_the_slice_leaves_them_out(self):
        numbers = pa.array([1.0, None, 3.0, 4.0])
        with self.assertRaisesRegex(ValueError, "null at position 1"):
            through("reversed_numbers", numbers)
        self.assertEqual(through("reversed_numbers", numbers[2:]), [4, 3])
        pages = pa.array([[[1, None]], [[2]]], pa.list_(pa.list_(pa.int32())))
        with self.assertRaisesRegex(ValueError, "null"):
            through("reversed_pages", pages)
        self.assertEqual(through("reversed_pages", pages[1:]), [[[2]]])

    def test_other_types_are_refused_by_name(self):
        with self.assertRaisesRegex(ValueError, "holds float, not double"):
            through("reversed_numbers", pa.array([1], pa.float32()))
        with self.assertRaisesRegex(ValueError, "dictionary"):
            through("reversed_strings", pa.array(["a"]).dictionary_encode())
        with self.assertRaisesRegex(ValueError, 'field named "energy"'):
            through("muons", pa.array([[{"charge": 1}]]))

    def test_values_are_shared_and_released(self):
        before = pa.total_allocated_bytes()
        rows = pa.array([[1.0, 2.0], [3.0]])
        first = ctypes.c_void_p(rows.values.buffers()[1].address)
        self.assertEqual(Slots(rows).call("sum_after_write", ctypes.c_double, first), 106)
        del rows
        self.assertEqual(pa.total_allocated_bytes(), before)

        slots = Slots()
        address = slots.call("export_squares", ctypes.c_void_p)
        squares = slots.take()
        self.assertEqual((squares.to_pylist(), squares.buffers()[1].address), ([0, 1, 4, 9, 16], address))


unittest.main()
