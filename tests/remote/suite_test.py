"""Every script and case, in eager mode, with all compiling done remotely. suite.py has the rest."""

import unittest

from suite import run_modes


class Suite(unittest.TestCase):
    def test_scripts_and_cases(self) -> None:
        self.assertTrue(run_modes(["eager"], ["script", "case"], 1))


if __name__ == "__main__":
    unittest.main()
