# SPDX-License-Identifier: GPL-2.0-or-later
# Userspace, the lab and the checks. Kbuild has the kernel module; see Documentation/install.rst.

PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
BUILD ?= build
KERNEL ?= 6.12
KDIR ?= /lib/modules/$(shell uname -r)/build

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat-security -Wno-format-truncation $(if $(CI),-Werror)
# GCC 10 asks for every field even of an initializer that names its fields.
ifeq ($(shell $(CC) -dumpversion 2>/dev/null),10)
WARNINGS += -Wno-missing-field-initializers
endif
# A report needs only line numbers, and -g1 compiles a quarter faster than -g.
SANITIZERS := -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
INCLUDES = -std=gnu11 -D_GNU_SOURCE -Ilib -Idaemon -Itools -Iinclude/uapi \
	$(shell pkg-config --cflags libnl-route-3.0 smartcols libpq)
LIBRARIES = -Wl,--as-needed -pthread -lm $(shell pkg-config --libs jansson yajl inih libmnl \
	libnl-route-3.0 libsystemd sqlite3 libzstd zlib smartcols libmicrohttpd libibverbs)
PYTEST := /usr/bin/python3 -B -m pytest
say := $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)
JOBS := $(shell nproc)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
objects_under = $(call objects,$(1)/*.c $(1)/*/*.c $(1)/*/*/*.c)
PROGRAMS := $(addprefix $(BUILD)/,zeroflapd zeroflap-query zfctl zfsim zffleet zfkube)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

.PHONY: all lab-programs test-programs module install demo lab test test-slow test-all \
	unit lint format clean sanitized-tests run-unit-tests run-command-tests quick-verdicts \
	database-tests
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@$(say) "  CC   $<"
	@$(CC) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/lib/varlink/varlink.o: lib/varlink/io.zeroflap.Host.varlink

# Archives, so that a program takes only what it uses.
$(BUILD)/lib.a: $(call objects_under,lib)
$(BUILD)/daemon.a: $(filter-out %/main.o,$(call objects_under,daemon))
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

define link
@mkdir -p $(@D)
@$(say) "  LD   $@"
@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(1)
endef

$(BUILD)/zeroflapd: $(call objects,daemon/main.c) $(BUILD)/daemon.a $(BUILD)/lib.a
	$(link)
$(BUILD)/zeroflap-query: $(call objects,daemon/services/main.c) $(BUILD)/daemon.a $(BUILD)/lib.a
	$(call link,$(shell pkg-config --libs libibmad libibumad))
$(BUILD)/zfctl: $(call objects_under,tools/zfctl) $(BUILD)/lib.a
	$(link)
$(BUILD)/zfsim: $(call objects,tools/zfsim/*.c) $(BUILD)/lib.a
	$(link)
$(BUILD)/tests/unit/test_%: $(BUILD)/obj/tests/unit/test_%.o \
		$(call objects,tests/unit/support.c) $(BUILD)/daemon.a $(BUILD)/lib.a
	$(call link,-lcmocka)
$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/daemon.a $(BUILD)/lib.a
	$(link)

$(BUILD)/contrib/%: $(BUILD)/obj/contrib/%.o
	$(link)

-include tools/zffleet/build.mk tools/zfkube/build.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

lab-programs: $(PROGRAMS) $(BUILD)/tests/lab/agent $(BUILD)/tests/lab/genl \
	$(BUILD)/tests/lab/rdma_job \
	$(patsubst %.c,$(BUILD)/%,$(wildcard contrib/*/*.c))
test-programs: $(PROGRAMS) $(UNIT_TESTS) $(BUILD)/tests/cli/schemas

module:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

install:
	@$(if $(DESTDIR),,scripts/packages.sh build)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' SYSCONFDIR='$(SYSCONFDIR)' KDIR='$(KDIR)' \
		BUILD='$(BUILD)' scripts/install.sh

demo lab:
	@scripts/packages.sh build lab $(if $(filter 6.12,$(KERNEL)),,foreign-kernel)
	@$(MAKE) -s -j$(JOBS) $(if $(filter 5.10,$(KERNEL)),oldest-programs,lab-programs)
	@scripts/build-modules.sh $(KERNEL)
	@/usr/bin/python3 -B tests/lab/$@.py $(KERNEL)

# The parts of the tests. They are targets so that make can run them side by side.
SANITIZED := BUILD=build/sanitized CFLAGS='$(SANITIZERS)'
SIDE_BY_SIDE = -s -j$(JOBS) --output-sync=target

%.run: %
	@$<
run-unit-tests: $(UNIT_TESTS:=.run)
run-command-tests: $(PROGRAMS) $(BUILD)/tests/cli/schemas
	@$(PYTEST) -n $(JOBS) --maxprocesses 8 tests/cli tests/fleet -m 'not database'
sanitized-tests:
	@$(MAKE) $(SANITIZED) run-command-tests run-unit-tests
database-tests:
	@$(MAKE) $(SANITIZED) all
	@$(PYTEST) -n 2 --dist loadfile tests/fleet -m database
quick-verdicts: $(BUILD)/tests/bench/verdicts
	@$< --quick
modules-for-%:
	@scripts/build-modules.sh $*

unit:
	@scripts/packages.sh build test
	@$(MAKE) $(SIDE_BY_SIDE) $(SANITIZED) run-unit-tests

# A guest's tests have deadlines, so no build runs beside them, and at most one other guest.
test:
	@scripts/packages.sh build test lab
	@$(MAKE) $(SIDE_BY_SIDE) sanitized-tests quick-verdicts lab-programs modules-for-6.12
	@scripts/run-tests.sh '6.12:not slow'

test-all: test test-slow

test-slow:
	@scripts/packages.sh build test lab schedulers fleet foreign-kernel
	@$(MAKE) $(SIDE_BY_SIDE) database-tests lab-programs $(addprefix modules-for-,6.1 6.12 7.3)
	@scripts/run-tests.sh 6.12:slow '7.3:not storage' '6.1:not slow'

lint:
	@scripts/packages.sh build test lab lint
	@$(MAKE) -s -j$(JOBS) all
	@scripts/check-cycles.sh $(BUILD)/obj
	@scripts/lint.sh $(INCLUDES)

format:
	@scripts/lint.sh --format

clean:
	rm -rf build

-include upstream/build.mk $(wildcard tests/*/build.mk)
