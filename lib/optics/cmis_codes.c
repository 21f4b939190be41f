// SPDX-License-Identifier: GPL-2.0-or-later
/* Names of the interface codes of SFF-8024 revision 4.13, from 100G up. */
#include "optics/cmis.h"

/* clang-format off */
static const char *const host_names[256] = {
	[0x05] = "25GAUI", [0x0a] = "50GAUI-1", [0x0b] = "CAUI-4", [0x0c] = "100GAUI-4",
	[0x0d] = "100GAUI-2", [0x0e] = "200GAUI-8", [0x0f] = "200GAUI-4", [0x10] = "400GAUI-16",
	[0x11] = "400GAUI-8", [0x1a] = "100G-CR4", [0x1b] = "100G-CR2", [0x1c] = "200G-CR4",
	[0x1d] = "400G-CR8", [0x1e] = "200G-CR1", [0x1f] = "400G-CR2", [0x20] = "100G-1 LPO",
	[0x21] = "200G-2 LPO", [0x22] = "400G-4 LPO", [0x23] = "800G-8 LPO", [0x30] = "IB EDR",
	[0x31] = "IB HDR", [0x32] = "IB NDR", [0x41] = "CAUI-4 no FEC", [0x42] = "CAUI-4 RS-528",
	[0x46] = "100G-CR1", [0x47] = "200G-CR2", [0x48] = "400G-CR4", [0x49] = "800G-CR8",
	[0x4b] = "100GAUI-1-S", [0x4c] = "100GAUI-1-L", [0x4d] = "200GAUI-2-S",
	[0x4e] = "200GAUI-2-L", [0x4f] = "400GAUI-4-S", [0x50] = "400GAUI-4-L",
	[0x51] = "800GAUI-8-S", [0x52] = "800GAUI-8-L", [0x55] = "1.6TAUI-16-S",
	[0x56] = "1.6TAUI-16-L", [0x57] = "800G-CR4", [0x58] = "1.6T-CR8", [0x80] = "200GAUI-1",
	[0x81] = "400GAUI-2", [0x82] = "800GAUI-4", [0x83] = "1.6TAUI-8", [0x90] = "100G-1 RTLR-S",
	[0x91] = "100G-1 RTLR-L", [0x92] = "200G-2 RTLR-S", [0x93] = "200G-2 RTLR-L",
	[0x94] = "400G-4 RTLR-S", [0x95] = "400G-4 RTLR-L", [0x96] = "800G-8 RTLR-S",
	[0x97] = "800G-8 RTLR-L", [0xa0] = "IB XDR",
};

static const char *const single_mode_names[256] = {
	[0x0d] = "100G-LR4", [0x0e] = "100G-ER4", [0x0f] = "100G-PSM4", [0x10] = "100G-CWDM4",
	[0x14] = "100G-DR", [0x15] = "100G-FR1", [0x16] = "100G-LR1", [0x17] = "200G-DR4",
	[0x18] = "200G-FR4", [0x19] = "200G-LR4", [0x1a] = "400G-FR8", [0x1b] = "400G-LR8",
	[0x1c] = "400G-DR4", [0x1d] = "400G-FR4", [0x1e] = "400G-LR4-10", [0x3e] = "400ZR",
	[0x3f] = "400ZR", [0x41] = "200G-ER4", [0x43] = "400G-LR4-6", [0x55] = "400G-DR4-2",
	[0x56] = "800G-DR8", [0x57] = "800G-DR8-2", [0x6c] = "800ZR", [0x6d] = "800ZR",
	[0x6e] = "800ZR", [0x73] = "200G-DR1", [0x74] = "200G-DR1-2", [0x75] = "400G-DR2",
	[0x76] = "400G-DR2-2", [0x77] = "800G-DR4", [0x78] = "800G-DR4-2", [0x79] = "800G-FR4-500",
	[0x7a] = "800G-FR4", [0x7b] = "800G-LR4", [0x7c] = "800G-LR1 coherent",
	[0x7d] = "800G-ER1-20 coherent", [0x7e] = "800G-ER1 coherent", [0x7f] = "1.6T-DR8",
	[0x80] = "1.6T-DR8-2", [0x8f] = "100G-DR1-LPO", [0x90] = "200G-DR2-LPO",
	[0x91] = "400G-DR4-LPO", [0x92] = "800G-DR8-LPO",
};

static const char *const multimode_names[256] = {
	[0x09] = "100G-SR4", [0x0c] = "100G-SR2", [0x0d] = "100G-SR1", [0x0e] = "200G-SR4",
	[0x10] = "400G-SR8", [0x11] = "400G-SR4", [0x12] = "800G-SR8", [0x1a] = "400G-SR4.2",
	[0x1b] = "200G-SR2", [0x1d] = "100G-VR1", [0x1e] = "200G-VR2", [0x1f] = "400G-VR4",
	[0x20] = "800G-VR8", [0x21] = "800G-VR4.2", [0x22] = "800G-SR4.2", [0x23] = "1.6T-VR8.2",
	[0x24] = "1.6T-SR8.2",
};

static const char *const copper_names[256] = {
	[0x01] = "copper cable", [0xbf] = "passive loopback", [0xc0] = "linear active loopback",
};

static const char *const active_cable_names[256] = {
	[0x01] = "active cable, BER 1e-12", [0x02] = "active cable, BER 5e-5",
	[0x03] = "active cable, BER 2.6e-4", [0x04] = "active cable, BER 1e-6",
	[0xbf] = "active loopback",
};
/* clang-format on */

const char *cmis_host_name(uint8_t code)
{
	return host_names[code];
}

const char *cmis_media_name(enum cmis_media media, uint8_t code)
{
	static const char *const *const names[] = { [MEDIA_MULTIMODE] = multimode_names,
						    [MEDIA_SINGLE_MODE] = single_mode_names,
						    [MEDIA_COPPER] = copper_names,
						    [MEDIA_ACTIVE_CABLE] = active_cable_names };

	return media < ARRAY_SIZE(names) && names[media] ? names[media][code] : NULL;
}

enum medium cmis_optic_kind(enum cmis_media media, const struct cmis_application *application)
{
	switch (media == MEDIA_SINGLE_MODE ? application->media_code : 0) {
	case 0x3e ... 0x3f:
	case 0x6c ... 0x6e:
	case 0x7c ... 0x7e:
		return MEDIUM_COHERENT;
	case 0x8f ... 0x92:
		return MEDIUM_LPO;
	default:
		return application->host_code >= 0x20 && application->host_code <= 0x23
			       ? MEDIUM_LPO
			       : MEDIUM_OPTIC;
	}
}
