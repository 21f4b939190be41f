# SPDX-License-Identifier: GPL-2.0-or-later
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "lab")]
