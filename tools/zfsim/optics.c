// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics.h"

#include "base/text.h"

const struct optic_model optic_models[] = {
	[OPTIC_NONE] = { "none", "", "", MEDIUM_OPTIC, 8, 800 },
	[OPTIC_DR8] = { "dr8", "SIM-800G-DR8", "cmis", MEDIUM_OPTIC, 8, 800, "800GAUI-8-S",
			"800G-DR8", .has_vdm = true },
	[OPTIC_DR4] = { "dr4", "SIM-800G-DR4", "cmis", MEDIUM_OPTIC, 4, 800, "800GAUI-4",
			"800G-DR4", .has_vdm = true },
	[OPTIC_DR16] = { "dr16", "SIM-1600G-DR16", "cmis", MEDIUM_OPTIC, 16, 800, "800GAUI-8-S",
			 "800G-DR8", .has_vdm = true },
	[OPTIC_PLAIN] = { "plain", "SIM-800G-DR8-P", "cmis", MEDIUM_OPTIC, 8, 800, "800GAUI-8-S",
			  "800G-DR8" },
	[OPTIC_FR4] = { "fr4", "SIM-400G-FR4", "cmis", MEDIUM_OPTIC, 4, 400, "400GAUI-4-S",
			"400G-FR4", .has_vdm = true, .is_wdm = true, .only_in_trace = true },
	[OPTIC_LPO] = { "lpo", "SIM-800G-LPO", "cmis", MEDIUM_LPO, 8, 800, "800G-8 LPO",
			"800G-DR8-LPO", .only_in_trace = true },
	[OPTIC_AOC] = { "aoc", "SIM-800G-AOC", "cmis", MEDIUM_AOC, 8, 800, "800GAUI-8-S",
			"active cable, BER 5e-5", .only_in_trace = true },
	[OPTIC_DAC] = { "dac", "SIM-800G-DAC", "cmis", MEDIUM_PASSIVE_COPPER, 8, 800, "800G-CR8",
			"copper cable", .only_in_trace = true },
	[OPTIC_DAC4] = { "dac4", "SIM-200G-DAC", "cmis", MEDIUM_PASSIVE_COPPER, 4, 200, "200G-CR4",
			 "copper cable", .only_in_trace = true },
	[OPTIC_AEC] = { "aec", "SIM-800G-AEC", "cmis", MEDIUM_AEC, 8, 800, "800GAUI-8-S",
			"active cable, BER 5e-5", .only_in_trace = true },
	[OPTIC_CWDM4] = { "cwdm4", "SIM-100G-CWDM4", "sff-8636", MEDIUM_OPTIC, 4, 100,
			  .is_wdm = true, .is_nrz = true, .only_in_trace = true },
	[OPTIC_LR] = { "lr", "SIM-25G-LR", "sff-8472", MEDIUM_OPTIC, 1, 25, .is_nrz = true,
		       .only_in_trace = true },
	[OPTIC_DUMP] = { "", "SIM-800G-DR8", "cmis", MEDIUM_OPTIC, 8, 800, "800GAUI-8-S",
			 "800G-DR8", .has_vdm = true },
};

enum optic_kind optic_by_name(const char *name)
{
	enum optic_kind kind = OPTIC_NONE;

	while (kind < OPTIC_DUMP && !text_equal(optic_models[kind].name, name))
		kind++;
	return kind;
}
