# SPDX-License-Identifier: GPL-2.0-only

obj-$(CONFIG_ZEROFLAP) += zeroflap.o
zeroflap-y := driver.o edge.o event.o health.o main.o message.o netlink.o \
	      netlink_gen.o operation.o port.o snapshot.o trace.o
