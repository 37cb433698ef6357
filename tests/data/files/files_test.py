"""Checks .npy files and printing against NumPy, and PNG pictures against Pillow."""

import io
import itertools
import os
import resource
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

PROGRAM = sys.argv.pop(1)
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = ["bool", *INTEGERS, "float32", "float64", "complex64", "complex128"]
RANDOM = np.random.default_rng(1)


def sample(dtype, shape):
    values = RANDOM.integers(-100, 100, shape) + RANDOM.random(shape) * 1j
    return np.asarray(
        values if "complex" in dtype else values.real > 0 if dtype == "bool" else values.real.astype(int), dtype
    )


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode() + data


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_bytes(width, height, bits, color, rows, interlace=0, more=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, color, 0, 0, interlace))
    return b"\x89PNG\r\n\x1a\n" + header + more + png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b"")


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.source, self.target = self.folder / "in é", self.folder / "out.npy"
        self.process = self.enterContext(subprocess.Popen([PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def ask(self, kind, dtype, contents, target=None):
        if contents is not None:
            self.source.write_bytes(contents)
        self.process.stdin.write(f"{kind}\t{dtype}\t{self.source}\t{target or self.target}\n".encode())
        self.process.stdin.flush()
        answer = b"".join(iter(lambda: self.process.stdout.read(1) or self.fail("it ended"), b"\0"))
        return answer.decode()

    def assert_loads(self, kind, contents, wanted, answer=""):
        self.assertEqual(self.ask(kind, wanted.dtype.name, contents), answer)
        np.testing.assert_array_equal(np.load(self.target), wanted, strict=True)

    def assert_refused(self, kind, dtype, contents, cause):
        call = "map_npy" if kind == "map" else f"load_{kind}"
        self.assertRegex(self.ask(kind, dtype, contents), f'^FormatError: convert.cpp:\\d+: {call}: ".*in é" .*{cause}')


class Npy(Case):
    def test_every_type_order_and_version(self):
        versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
        for dtype, shape, byte_order, order in itertools.product(
            TYPES, [(), (0,), (3, 0, 2), (5,), (2, 3, 4)], "<>", "CF"
        ):
            with self.subTest((dtype, shape, byte_order, order)):
                array = sample(dtype, shape)
                stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
                contents = npy_bytes(stored, next(versions))
                self.assert_loads("npy", contents, array)
                self.assert_loads("map", contents, array, "mapped" if stored.dtype.isnative else "")

    def test_only_map_npy_maps_a_large_file(self):
        array = sample("float64", (500, 300))
        self.assert_loads("npy", npy_bytes(array), array)
        self.assert_loads("map", npy_bytes(array), array, "mapped")
        self.assert_loads("map", npy_bytes(np.asfortranarray(array)), array, "mapped")
        self.assert_loads("map", npy_bytes(array.astype(">f8")), array)
        unaligned = with_header("{'descr':'<f8','fortran_order':False,'shape':(500,300)}", array.tobytes())
        self.assert_loads("npy", unaligned, array)
        self.assert_loads("map", unaligned, array, "mapped")
        self.assertEqual(self.ask("map", "float64", None, self.source), "mapped")
        np.testing.assert_array_equal(np.load(self.source), array)

    def test_headers_of_other_writers(self):
        header = '{ "shape": (1L, 3L), "fortran_order": False, "descr": "b1" }\r\n'
        self.assert_loads("npy", with_header(header, b"\0\1\7more"), np.array([[False, True, True]]))

    def test_a_bad_file_is_refused_with_its_cause(self):
        def shaped(shape):
            return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", b"1234")

        archive = io.BytesIO()
        np.savez(archive, np.zeros(2))
        for contents, cause in [
            (b"", "is empty"),
            (b"1.0,2.0\n", "is not a .npy file"),
            (archive.getvalue(), "npz"),
            (npy_bytes(np.zeros(2)), r"holds double \('<f8'\), not float"),
            (npy_bytes(np.zeros(2, "f2")), "'<f2', which is no element type"),
            (npy_bytes(np.array([None])), "no element type"),
            (npy_bytes(np.zeros(2, "f4,i4")), "structured"),
            (npy_bytes(np.zeros(2, "f4")).replace(b"\n", b"\r\n"), "line ends converted"),
            (b"\x93NUMPY\4\0" + bytes(20), "version 4.0"),
            (b"\x93NUMPY\2\0\xff\xff\xff\xff", "header of 4294967295 bytes"),
            (shaped((2,)), "needs 8 bytes, and it has 4"),
            (shaped((10**9, 10**9)), "needs 4000000000000000000 bytes"),
            (shaped((2**62, 0, 4)), "impossible shape"),
            (shaped((-1,)), "impossible shape"),
            (shaped((10**30,)), "does not fit 64 bits"),
            (shaped((1,) * 40), "40 axes"),
            (shaped("(1.5,)"), "malformed header"),
            (with_header("{'descr': '<f4', 'shape': ()}"), "without 'fortran_order'"),
        ]:
            with self.subTest(cause):
                self.assert_refused("npy", "float32", contents, cause)
                self.assert_refused("map", "float32", contents, cause)
        whole = npy_bytes(np.zeros(3, "f4"))
        for length in range(len(whole)):
            self.assert_refused("npy", "float32", whole[:length], "")
        self.source.unlink()
        self.assertRegex(self.ask("npy", "float32", None), "^FileError: .*cannot read .*No such file")
        self.source.mkdir()
        self.assertRegex(self.ask("npy", "float32", None), "^FileError: .*is a folder")


class Saving(Case):
    def test_a_failed_save_leaves_the_old_file(self):
        contents = npy_bytes(RANDOM.integers(0, 255, (100, 100), "uint8"))
        for name in ["old.npy", "old.png"]:
            (self.folder / name).write_text("old")
        self.assertEqual(self.ask("npy", "uint8", contents), "")  # It may write its cache before the limit.
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
        for name in ["old.npy", "old.png"]:
            self.assertRegex(
                self.ask("npy", "uint8", None, self.folder / name), "^FileError: .*cannot write .*too large"
            )
            self.assertEqual((self.folder / name).read_text(), "old")
        self.assertEqual(sorted(os.listdir(self.folder)), ["in é", "old.npy", "old.png", "out.npy"])
        self.assertRegex(self.ask("npy", "uint8", None, self.folder / "none" / "a.npy"), "^FileError: .*No such file")
        self.assertRegex(self.ask("npy", "uint8", None, self.folder), "^FileError: .*Is a directory")

    def test_a_save_follows_links_and_keeps_permissions(self):
        real = self.folder / "real.npy"
        real.touch(0o600)
        self.target.symlink_to("real.npy")
        self.assert_loads("npy", npy_bytes(np.arange(3)), np.arange(3))
        self.assertTrue(self.target.is_symlink())
        self.assertEqual(real.stat().st_mode & 0o777, 0o600)


class Png(Case):
    def test_pictures_come_as_pillow_sees_them(self):
        colors = Image.fromarray(RANDOM.integers(0, 256, (5, 7, 4), "uint8"))
        for mode, seen in [("1", "L"), ("L", "L"), ("LA", "LA"), ("P", "RGBA"), ("RGB", "RGB"), ("RGBA", "RGBA")]:
            stream = io.BytesIO()
            colors.convert(mode).save(stream, "png")
            self.assert_loads("png", stream.getvalue(), np.atleast_3d(Image.open(stream).convert(seen)))
        interlaced = png_bytes(
            2, 2, 8, 0, b"\0\1\0\2\0\3\4", interlace=1, more=png_chunk(b"gAMA", struct.pack(">I", 10**5))
        )
        self.assert_loads("png", interlaced, np.array([[[1], [2]], [[3], [4]]], "uint8"))
        self.assert_loads("png", png_bytes(1, 1, 16, 2, b"\0\1\2\0\3\4\0"), np.array([[[258, 3, 1024]]], "uint16"))

    def test_pillow_reads_what_is_saved(self):
        picture = self.folder / "out.png"
        for dtype, shape in [("uint8", (3, 5)), ("uint16", (3, 5))] + [("uint8", (3, 5, k)) for k in (2, 3, 4)]:
            array = sample(dtype, shape)
            self.assertEqual(self.ask("npy", dtype, npy_bytes(array), picture), "")
            with Image.open(picture) as saved:
                np.testing.assert_array_equal(np.asarray(saved), array)
        for shape in [(4,), (2, 2, 5), (0, 3)]:
            self.assertRegex(
                self.ask("npy", "uint8", npy_bytes(sample("uint8", shape)), picture), "^ShapeError: .*no picture's"
            )

    def test_a_bad_picture_is_refused_with_its_cause(self):
        good = png_bytes(2, 1, 8, 0, b"\0\1\2")
        self.assert_refused("png", "uint8", b"GIF89a" + bytes(20), "Not a PNG")
        self.assert_refused("png", "uint16", good, "samples of 8 bits")
        self.assert_refused("png", "uint8", png_bytes(2**31 - 1, 10**6, 8, 6, b""), "2147483647 x 1000000 pixels")
        self.assert_refused("png", "uint8", good[:17] + b"\1" + good[18:], "CRC")
        self.assert_refused("png", "uint8", png_bytes(2, 2, 8, 0, b"\0\1\2"), "Not enough image data")
        for length in range(len(good)):
            self.assert_refused("png", "uint8", good[:length], "empty|cut short")


class Printing(Case):
    def assert_prints(self, array):
        self.assertEqual(self.ask("npy", array.dtype.name, npy_bytes(array), "-"), str(array))

    def test_layout(self):
        shapes = [(), (0, 2), (1,), (40,), (1000,), (1001,), (3, 30), (50, 50), (2, 3, 4), (7, 2, 100), (2, 1, 2, 2)]
        for dtype, shape in itertools.product(["bool", "int8", "uint64", "float32", "complex128"], shapes):
            with self.subTest((dtype, shape)):
                self.assert_prints(sample(dtype, shape))

    def test_floating_numbers(self):
        pool = [
            0,
            -0.0,
            1,
            -2.5,
            0.1,
            1 / 3,
            999.125,
            1e-4,
            1e-5,
            123456.789,
            1e8,
            1e16,
            1e-30,
            np.nan,
            np.inf,
            -np.inf,
        ]
        for dtype, _ in itertools.product(["float32", "float64", "complex64", "complex128"], range(150)):
            shape = [(), (1,), (2,), (4,), (3, 9)][RANDOM.integers(5)]
            array = np.asarray(RANDOM.choice(RANDOM.choice(pool, 3), shape), dtype)
            if "complex" in dtype:
                array.imag = RANDOM.choice(pool, shape)
            with self.subTest((dtype, array.tolist())):
                self.assert_prints(array)
        self.assert_prints(np.array([1e-300, 1.5]))


unittest.main()
