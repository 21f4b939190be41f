# SPDX-License-Identifier: GPL-2.0-only

obj-m += zeroflap.o
zeroflap-y := $(addprefix kernel/, driver.o edge.o event.o health.o main.o message.o \
	netlink.o netlink_gen.o operation.o port.o snapshot.o compat/kprobe.o)

# The lab's emulated NIC, built only with CONFIG_ZFSIM=m.
obj-$(CONFIG_ZFSIM) += zfsim.o
zfsim-y := $(addprefix tools/zfsim/driver/, cable.o devlink.o ethtool.o firmware.o netdev.o \
	nic.o)

ccflags-y := -I$(src)/include -I$(src)/kernel/compat/include -I$(obj)
$(foreach object, $(zeroflap-y) $(zfsim-y), \
	$(eval CFLAGS_$(object) := -include $(src)/kernel/compat/compat.h))

# Stable trees backport interfaces, so compat.h asks the compiler and not the version number.
quiet_cmd_features = PROBE   $@
      cmd_features = $(CONFIG_SHELL) $(src)/kernel/compat/features.sh $< $(CC) \
	$(NOSTDINC_FLAGS) $(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h \
	$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -DMODULE -DKBUILD_MODNAME='"zeroflap"' > $@

$(obj)/zeroflap_features.h: $(src)/kernel/compat/features.c FORCE
	$(call if_changed,features)

targets += zeroflap_features.h
clean-files += zeroflap_features.h
$(addprefix $(obj)/, $(zeroflap-y) $(zfsim-y)): $(obj)/zeroflap_features.h
