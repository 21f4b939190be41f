# SPDX-License-Identifier: GPL-2.0-or-later
# Only zffleet links libpq.

$(BUILD)/zffleet: $(call objects,tools/zffleet/*.c tools/zffleet/*/*.c) $(BUILD)/lib.a
	$(call link,$(shell pkg-config --libs libpq))

$(BUILD)/obj/tools/zffleet/commands/init.o: $(wildcard tools/zffleet/database/*.sql)
