/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* What zfsim.ko and its firmware, the zfsim process, say to each other over /dev/zfsim.
 * read() gives the firmware a request, and write() answers it.
 */
#ifndef ZFSIM_IOCTL_H
#define ZFSIM_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define ZFSIM_MAX_PORTS		1024
#define ZFSIM_FEC_BINS		16
/* However many lanes an optic has, the driver knows its cable as so many equal slices. */
#define ZFSIM_SLICES		8

/* Whose gaps a port imitates. */
enum zfsim_personality {
	ZFSIM_FULL,
	ZFSIM_MLX5,
	ZFSIM_BNXT,
	ZFSIM_ICE,
	ZFSIM_LOCKED,	/* like ZFSIM_FULL, under the instance lock where the kernel has one */
	ZFSIM_PERSONALITIES,
};

/* Ports 2n and 2n + 1 are the ends of cable n. Creating a cable that exists changes nothing. */
struct zfsim_cable {
	__u32 cable;
	__u32 lanes;
	__u32 personality;
	__u32 twin;	/* each end has two ports, on the halves of its optic */
	char names[2][16];
};

struct zfsim_wire {
	__u32 cable;
	__u32 slices_up;	/* a mask */
	__u64 boot_ns;	/* out: just before the carriers changed */
};

struct zfsim_counters {
	__u32 port;
	__u32 closed;	/* out: no port of this end keeps the wire up */
	__u32 path_lanes;	/* out: of each data path that a port uses; 0 for all */
	__u32 paths;		/* out: how many there are of that width */
	__u64 corrected_bits;
	__u64 corrected_blocks;
	__u64 uncorrectable_blocks;
	__u64 crc_errors;
	__u64 symbol_errors;
	__u64 pauses;
	__u64 pfc_pauses;
	__u64 bins[ZFSIM_FEC_BINS];
};

struct zfsim_transfer {
	__u32 tag;
	__u32 port;
	__s32 result;	/* in the answer: a byte count or a negative errno */
	__u8 write;
	__u8 i2c_address;
	__u8 bank;
	__u8 page;
	__u16 offset;
	__u16 length;
	__u8 data[128];
};

#define ZFSIM_CREATE	_IOW('z', 1, struct zfsim_cable)
#define ZFSIM_SERVE	_IO('z', 2)	/* until then, requests fail at once */
#define ZFSIM_WIRE	_IOWR('z', 3, struct zfsim_wire)
#define ZFSIM_COUNTERS	_IOWR('z', 4, struct zfsim_counters)

#endif /* ZFSIM_IOCTL_H */
