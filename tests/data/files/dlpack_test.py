"""Passes tensors to and from NumPy through DLPack, with and without a version."""

import ctypes
import sys
import unittest

import numpy as np

BRIDGE = ctypes.PyDLL(sys.argv.pop(1))
BRIDGE.running_sums.restype = ctypes.c_void_p
BRIDGE.versioned_running_sums.restype = ctypes.c_void_p
API = ctypes.pythonapi
API.PyCapsule_GetPointer.restype = ctypes.c_void_p
API.PyCapsule_New.restype = ctypes.py_object
OLD = (b"dltensor", b"used_dltensor")
VERSIONED = (b"dltensor_versioned", b"used_dltensor_versioned")


class Result:
    def __init__(self, pointer, name):
        self.capsule = API.PyCapsule_New(ctypes.c_void_p(pointer), name, None)

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return (1, 0)


def call(function, capsule, names):
    fresh, used = names
    pointer = API.PyCapsule_GetPointer(ctypes.py_object(capsule), fresh)
    API.PyCapsule_SetName(ctypes.py_object(capsule), used)
    return np.from_dlpack(Result(function(ctypes.c_void_p(pointer)), fresh))


def old_sums(array):
    return call(BRIDGE.running_sums, array.__dlpack__(), OLD)


def versioned_sums(array):
    return call(BRIDGE.versioned_running_sums, array.__dlpack__(max_version=(1, 0)), VERSIONED)


class Exchange(unittest.TestCase):
    def test_any_strides_come_in_and_are_released(self):
        whole = (np.arange(60) * (1 + 2j)).astype(np.complex64).reshape(3, 4, 5)
        for array in [whole, whole.T, whole[1:, ::-2, 1:4], whole[0, :, 2], whole[:0]]:
            for sums in (old_sums, versioned_sums):
                references = sys.getrefcount(array)
                np.testing.assert_array_equal(sums(array), array.cumsum(axis=-1), strict=True)
                self.assertEqual(sys.getrefcount(array), references)

    def test_read_only_arrays_come_in_and_go_out(self):
        array = np.broadcast_to(np.complex64(2), (3,))
        self.assertFalse(array.flags.writeable)
        result = versioned_sums(array)
        self.assertEqual(result.tolist(), [2, 4, 6])
        self.assertFalse(result.flags.writeable)


unittest.main()
