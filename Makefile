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
SANITIZERS := -O1 -g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
INCLUDES = -std=gnu11 -D_GNU_SOURCE -Ilib -Idaemon -Itools -Iinclude/uapi \
	$(shell pkg-config --cflags libnl-route-3.0 smartcols libpq)
LIBRARIES = -Wl,--as-needed -pthread -lm $(shell pkg-config --libs jansson yajl inih libmnl \
	libnl-route-3.0 libsystemd sqlite3 libzstd zlib smartcols libmicrohttpd)
PYTEST := /usr/bin/python3 -B -m pytest
say := $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)
JOBS := $(shell nproc)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
PROGRAMS := $(addprefix $(BUILD)/,zeroflapd zfctl zfsim zffleet)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

.PHONY: all lab-programs test-programs module install demo lab test test-slow test-all \
	unit lint format clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@$(say) "  CC   $<"
	@$(CC) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/lib/varlink/varlink.o: lib/varlink/io.zeroflap.Host.varlink

# Archives, so that a program takes only what it uses.
$(BUILD)/lib.a: $(call objects,lib/*/*.c lib/*/*/*.c)
$(BUILD)/daemon.a: $(filter-out %/main.o,$(call objects,daemon/*.c daemon/*/*.c))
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
$(BUILD)/zfctl: $(call objects,tools/zfctl/*.c tools/zfctl/*/*.c) $(BUILD)/lib.a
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

-include tools/zffleet/build.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

lab-programs: $(PROGRAMS) $(BUILD)/tests/lab/agent $(BUILD)/tests/lab/genl \
	$(patsubst %.c,$(BUILD)/%,$(wildcard contrib/*/*.c))
test-programs: $(PROGRAMS) $(UNIT_TESTS)

module:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

install:
	@$(if $(DESTDIR),,scripts/packages.sh build)
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' SYSCONFDIR='$(SYSCONFDIR)' KDIR='$(KDIR)' \
		BUILD='$(BUILD)' scripts/install.sh

demo lab:
	@scripts/packages.sh build lab $(if $(filter 7.%,$(KERNEL)),foreign-kernel)
	@$(MAKE) -s -j$(JOBS) lab-programs
	@scripts/build-modules.sh $(KERNEL)
	@/usr/bin/python3 -B tests/lab/$@.py $(KERNEL)

unit:
	@scripts/packages.sh build test
	@$(MAKE) -s -j$(JOBS) BUILD=build/sanitized CFLAGS='$(SANITIZERS)' test-programs
	@set -e; for suite in $(UNIT_TESTS:$(BUILD)/%=build/sanitized/%); do $$suite; done

# $(1): the kernels to build for; $(2): arguments for run-tests.sh
define run_lab
@scripts/packages.sh lab
@$(MAKE) -s -j$(JOBS) lab-programs
@set -e; for kernel in $(1); do scripts/build-modules.sh $$kernel; done
@scripts/run-tests.sh $(2)
endef

test: unit
	@$(PYTEST) tests/cli tests/fleet -m 'not database'
	@$(MAKE) -s -j$(JOBS) $(BUILD)/tests/bench/verdicts
	@$(BUILD)/tests/bench/verdicts --quick
	$(call run_lab,6.1 6.12,'6.1:not slow' '6.12:not slow')

test-all: test test-slow

test-slow:
	@scripts/packages.sh build test schedulers fleet foreign-kernel
	@$(MAKE) -s -j$(JOBS) BUILD=build/sanitized CFLAGS='$(SANITIZERS)' test-programs
	@$(PYTEST) tests/fleet -m database
	$(call run_lab,6.12 7.3,6.12:slow '7.3:not storage')

lint:
	@scripts/packages.sh build test lab lint
	@scripts/lint.sh $(INCLUDES)

format:
	@scripts/lint.sh --format

clean:
	rm -rf build

-include upstream/build.mk $(wildcard tests/*/build.mk)
