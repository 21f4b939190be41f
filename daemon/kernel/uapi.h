/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The numbers of the kernel's interfaces that the headers of Linux 5.10 lack. They never change, so
 * a daemon that was built anywhere asks for all of them, and the running kernel says what it has.
 * The kernel's own are enumerators, which these hide. */
#pragma once

#include <linux/ethtool_netlink.h>
#include <linux/if_link.h>

/* Linux 5.12 */
#define ETHTOOL_A_LINKMODES_LANES 9

/* 5.13 */
#define ETHTOOL_MSG_FEC_GET 29
#define ETHTOOL_MSG_FEC_NTF 31
#define ETHTOOL_A_FEC_ACTIVE 4
#define ETHTOOL_A_FEC_STATS 5
#define ETHTOOL_A_FEC_STAT_CORRECTED 2
#define ETHTOOL_A_FEC_STAT_UNCORR 3
#define ETHTOOL_A_FEC_STAT_CORR_BITS 4
#define ETHTOOL_MSG_MODULE_EEPROM_GET 31
#define ETHTOOL_A_MODULE_EEPROM_OFFSET 2
#define ETHTOOL_A_MODULE_EEPROM_LENGTH 3
#define ETHTOOL_A_MODULE_EEPROM_PAGE 4
#define ETHTOOL_A_MODULE_EEPROM_BANK 5
#define ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS 6
#define ETHTOOL_A_MODULE_EEPROM_DATA 7
#define ETHTOOL_MSG_STATS_GET 32
#define ETHTOOL_A_STATS_HEADER 2
#define ETHTOOL_A_STATS_GROUPS 3
#define ETHTOOL_A_STATS_GRP 4
#define ETHTOOL_A_STATS_GRP_ID 2
#define ETHTOOL_A_STATS_GRP_STAT 4
#define ETHTOOL_STATS_ETH_PHY 0
#define ETHTOOL_STATS_ETH_MAC 1
#define ETHTOOL_A_STATS_ETH_PHY_5_SYM_ERR 0
#define ETHTOOL_A_STATS_ETH_MAC_6_FCS_ERR 4

/* 5.14 */
#define IFLA_PARENT_DEV_NAME 56
#define IFLA_PARENT_DEV_BUS_NAME 57

/* 6.2 */
#define ETHTOOL_A_LINKSTATE_EXT_DOWN_CNT 7

/* 6.18 */
#define ETHTOOL_A_FEC_STAT_HIST 5
#define ETHTOOL_A_FEC_HIST_BIN_LOW 2
#define ETHTOOL_A_FEC_HIST_BIN_HIGH 3
#define ETHTOOL_A_FEC_HIST_BIN_VAL 4
