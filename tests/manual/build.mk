# SPDX-License-Identifier: GPL-2.0-or-later
# The tables of Documentation/metrics.rst, which follow from lib/model/metric.h.

.PHONY: metric-tables check-metric-tables

$(BUILD)/zfctl.a: $(filter-out %/main.o,$(call objects_under,tools/zfctl))
$(BUILD)/tests/manual/metric_tables: $(call objects,tests/manual/metric_tables.c) \
		$(BUILD)/zfctl.a $(BUILD)/lib.a
	$(link)

$(BUILD)/metrics.rst: Documentation/metrics.rst $(BUILD)/tests/manual/metric_tables
	@sed '/^\.\. .*make metric-tables/q' $< >$@
	@$(BUILD)/tests/manual/metric_tables >>$@

metric-tables: $(BUILD)/metrics.rst
	@cp $< Documentation/metrics.rst

check-metric-tables:
	@scripts/packages.sh build
	@$(MAKE) -s -j$(JOBS) $(BUILD)/metrics.rst
	@diff -u Documentation/metrics.rst $(BUILD)/metrics.rst || \
		{ echo 'Documentation/metrics.rst is stale: run "make metric-tables".' >&2; exit 1; }

lint: check-metric-tables
