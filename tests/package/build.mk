# SPDX-License-Identifier: GPL-2.0-or-later
# The Debian packages, the arm64 build, and the tests of both. See Documentation/packages.rst.

.PHONY: deb

deb:
	@scripts/packages.sh build deb
	@scripts/build-packages.sh
