# SPDX-License-Identifier: GPL-2.0-or-later
# "make fuzz" is short and seeded; "make fuzz FUZZ_SECONDS=300 FUZZ=ring" searches.

FUZZ ?= memory dump capture joblog records ring config varlink
FUZZ_CFLAGS := $(SANITIZERS) -fsanitize=fuzzer-no-link

.PHONY: fuzz fuzz-programs

$(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/daemon.a $(BUILD)/lib.a
	$(call link,-fsanitize=fuzzer)
$(BUILD)/fuzz-joblog: $(call objects,tests/fuzz/joblog.c tools/zffleet/why/*.c \
		tools/zffleet/analysis/*.c) $(BUILD)/lib.a
	$(call link,-fsanitize=fuzzer)
$(BUILD)/tests/fuzz/seeds: $(call objects,tests/fuzz/seeds.c) \
		$(filter-out %/main.o,$(call objects,tools/zfsim/*.c)) $(BUILD)/daemon.a $(BUILD)/lib.a
	$(link)

fuzz-programs: $(FUZZ:%=$(BUILD)/fuzz-%) $(BUILD)/tests/fuzz/seeds $(BUILD)/zfsim

fuzz:
	@scripts/packages.sh build fuzz
	@$(MAKE) -s -j$(JOBS) BUILD=build/fuzz CC=clang WARNINGS= CFLAGS='$(FUZZ_CFLAGS)' fuzz-programs
	@tests/fuzz/seeds.sh build/fuzz
	@tests/fuzz/run.sh build/fuzz $(FUZZ)

lint test-all: fuzz
