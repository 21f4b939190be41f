# SPDX-License-Identifier: GPL-2.0-or-later
# "make bench" runs every benchmark; "make bench BENCH='flaps store'" runs some.

BENCH ?= verdicts jobs flaps sampling rtnl ports store storm replay inspect logs fleet

.PHONY: bench

$(BUILD)/tests/bench/verdicts: $(call objects,tests/bench/verdicts/*.c) \
		$(filter-out %/main.o,$(call objects,tools/zfsim/*.c)) $(BUILD)/lib.a
	$(link)

bench:
	@scripts/packages.sh build lab test bench $(filter fleet,$(BENCH))
	@$(MAKE) -s -j$(JOBS) lab-programs $(addprefix $(BUILD)/tests/bench/,fill stamp storm verdicts)
	@scripts/build-modules.sh $(KERNEL)
	@ZEROFLAP_KERNEL=$(KERNEL) /usr/bin/python3 -uB tests/bench/run.py $(BENCH)
