"""Passes tensors to and from NumPy through DLPack."""

import ctypes
import sys
import unittest

import numpy as np

BRIDGE = ctypes.PyDLL(sys.argv.pop(1))
BRIDGE.running_sums.restype = ctypes.c_void_p
API = ctypes.pythonapi
API.PyCapsule_GetPointer.restype = ctypes.c_void_p
API.PyCapsule_New.restype = ctypes.py_object
FRESH, USED = b"dltensor", b"used_dltensor"


class Result:
    def __init__(self, pointer):
        self.capsule = API.PyCapsule_New(ctypes.c_void_p(pointer), FRESH, None)

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return (1, 0)


def running_sums(array):
    capsule = ctypes.py_object(array.__dlpack__())
    pointer = API.PyCapsule_GetPointer(capsule, FRESH)
    API.PyCapsule_SetName(capsule, USED)
    return np.from_dlpack(Result(BRIDGE.running_sums(ctypes.c_void_p(pointer))))


class Exchange(unittest.TestCase):
    def test_any_strides_come_in_and_are_released(self):
        whole = (np.arange(60) * (1 + 2j)).astype(np.complex64).reshape(3, 4, 5)
        for array in [whole, whole.T, whole[1:, ::-2, 1:4], whole[0, :, 2], whole[:0]]:
            references = sys.getrefcount(array)
            np.testing.assert_array_equal(running_sums(array), array.cumsum(axis=-1), strict=True)
            self.assertEqual(sys.getrefcount(array), references)


unittest.main()
