"""scripts/check-includes, on small trees."""

import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check-includes"
DEFINES_A = "int a_count(const char *text,\n            int size)\n{\n    return size;\n}\n"


def including(*headers):
    return "".join(f'#include "{header}"\n' for header in headers)


CLEAN = {
    "base/a.h": "int a_count(const char *text, int size);\n",
    "base/a.c": including("base/a.h") + '/*\n#include "base/b.h"\n*/\n',
    "base/b.h": including("base/a.h"),
    "base/b.c": including("base/b.h"),
    "ctl/cli/main.c": including("base/a.h", "base/b.h"),
}


def check(changes, *paths):
    with tempfile.TemporaryDirectory() as top:
        for name, text in (CLEAN | changes).items():
            Path(top, name).parent.mkdir(parents=True, exist_ok=True)
            Path(top, name).write_text(text)
        result = subprocess.run([SCRIPT, *paths], cwd=top, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


class Includes(unittest.TestCase):
    def assert_fault(self, changes, text, *paths):
        status, output = check(changes, *paths)
        self.assertEqual((status, output.count("\n")), (1, 1), output)
        self.assertIn(text, output)

    def test_one_way_passes(self):
        self.assertEqual(check({}), (0, ""))

    def test_a_later_folder_may_not_be_included(self):
        changes = {"ctl/sources/core/x.c": including("ctl/render/y.h"), "ctl/render/y.h": ""}
        self.assert_fault(changes, "ctl/sources may not include ctl/render/y.h")

    def test_no_file_escapes_the_order(self):
        self.assert_fault({"ctl/loose.c": ""}, "ctl/loose.c: its folder has no place")
        self.assert_fault({"base/c.c": including("../ctl/cli/x.h")}, "is not a path from the top")

    def test_a_cycle_through_a_c_file_is_found(self):
        self.assert_fault(
            {"base/a.c": including("base/a.h", "base/c.h"), "base/c.h": including("base/b.h")},
            "base/a.c includes base/c.h, base/c.h includes base/b.h, base/b.h includes base/a.h",
        )

    def test_a_file_belongs_to_the_header_that_it_implements(self):
        self.assert_fault({"base/more.c": including("base/b.h") + DEFINES_A}, "base/more.c")
        self.assertEqual(
            check({"base/user.c": including("base/b.h") + "static " + DEFINES_A})[0], 0
        )

    def test_paths_narrow_the_report(self):
        changes = {"base/a.c": including("base/a.h", "base/b.h")}
        self.assertEqual(check(changes, "ctl"), (0, ""))
        self.assert_fault(changes, "a cycle", "base/b.h")
        self.assertEqual(check({}, "bsae"), (2, "no such path: bsae\n"))


if __name__ == "__main__":
    unittest.main()
