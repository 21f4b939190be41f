# SPDX-License-Identifier: GPL-2.0-or-later
# Only zffleet links libpq.

$(BUILD)/zffleet: $(call objects,tools/zffleet/*.c) $(BUILD)/lib.a
	$(call link,$(shell pkg-config --libs libpq))

$(BUILD)/obj/tools/zffleet/init.o: tools/zffleet/schema.sql
