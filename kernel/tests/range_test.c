// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>

#include "../zeroflap.h"

/* The rules of ETHTOOL_MSG_MODULE_EEPROM_GET, on which drivers rely. */
static bool ethtool_accepts(unsigned int page, unsigned int offset, unsigned int length)
{
	if (length < 1 || length > 128 || (page && offset < 128))
		return false;
	return offset + length <= (offset < 128 ? 128 : 256);
}

static void ranges_are_those_that_ethtool_accepts(struct kunit *test)
{
	static const u8 pages[] = { 0, 1, 0xff };
	unsigned int i, offset, length;

	for (i = 0; i < ARRAY_SIZE(pages); i++) {
		for (offset = 0; offset <= U8_MAX; offset++) {
			for (length = 0; length <= U8_MAX; length++) {
				struct zeroflap_range range = {
					ZEROFLAP_I2C_MAIN, 0, pages[i], offset, length
				};

				if (zeroflap_range_valid(&range) !=
				    ethtool_accepts(pages[i], offset, length))
					KUNIT_FAIL_AND_ABORT(test, "page %u, offset %u, length %u",
							     pages[i], offset, length);
			}
		}
	}
}

static void only_paged_cmis_has_lane_pages(struct kunit *test)
{
	static const u8 flat_qsfp_dd[] = { 0x18, 0x50, 0x80 };
	static const u8 qsfp28[] = { 0x11, 0x08, 0x00 };
	static const u8 unread[] = { 0xff, 0xff, 0xff };
	static const u8 osfp[] = { 0x19, 0x50, 0x00 };

	KUNIT_EXPECT_TRUE(test, zeroflap_is_paged_cmis(osfp));
	KUNIT_EXPECT_FALSE(test, zeroflap_is_paged_cmis(flat_qsfp_dd));
	KUNIT_EXPECT_FALSE(test, zeroflap_is_paged_cmis(qsfp28));
	KUNIT_EXPECT_FALSE(test, zeroflap_is_paged_cmis(unread));
}

static struct kunit_case range_cases[] = {
	KUNIT_CASE(ranges_are_those_that_ethtool_accepts),
	KUNIT_CASE(only_paged_cmis_has_lane_pages),
	{}
};

static struct kunit_suite range_suite = {
	.name = "zeroflap-range",
	.test_cases = range_cases,
};

kunit_test_suite(range_suite);
