# SPDX-License-Identifier: GPL-2.0-or-later
# A program of its own, since loading libcurl would slow every start of zfctl.

$(BUILD)/zfkube: $(call objects,tools/zfkube/*.c) $(BUILD)/lib.a
	$(call link,$(shell pkg-config --libs libcurl))
