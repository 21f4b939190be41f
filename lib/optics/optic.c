// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/optic.h"

#include <ctype.h>

#include "optics/cmis.h"
#include "optics/vdm.h"

/* By SFF-8024 identifier. */
static const struct form {
	const char *name;
	const struct standard *standard;
} forms[] = {
	[0x01] = { "GBIC", &sff8472_standard },	 [0x02] = { "soldered", &sff8472_standard },
	[0x03] = { "SFP", &sff8472_standard },	 [0x0c] = { "QSFP", &sff8636_standard },
	[0x0d] = { "QSFP+", &sff8636_standard }, [0x11] = { "QSFP28", &sff8636_standard },
	[0x18] = { "QSFP-DD", &cmis_standard },	 [0x19] = { "OSFP", &cmis_standard },
	[0x1b] = { "DSFP", &cmis_standard },	 [0x1e] = { "QSFP", &cmis_standard },
	[0x1f] = { "SFP-DD", &cmis_standard },	 [0x20] = { "SFP", &cmis_standard },
	[0x21] = { "OSFP-XD", &cmis_standard },	 [0x22] = { "ELSFP", &cmis_standard },
	[0x23] = { "CDFP x4", &cmis_standard },	 [0x24] = { "CDFP x8", &cmis_standard },
	[0x25] = { "CDFP x16", &cmis_standard },
};

const struct standard *standard_of(const struct image *image)
{
	unsigned identifier = image_byte(image, 0, 0, 0);

	return identifier < ARRAY_SIZE(forms) ? forms[identifier].standard : NULL;
}

void plan_add(struct plan *plan, struct range range)
{
	if (plan->count < PLAN_MAX_RANGES && range.length)
		plan->ranges[plan->count++] = range;
}

/* One byte says little, so check a second thing that every real transceiver gets right. */
static bool is_plausible(const struct image *image, const struct standard *standard)
{
	int identifier = image_byte(image, 0, 0, 0), revision = image_byte(image, 0, 1, 0x50);
	const uint8_t *vendor = image_get(image, standard->vendor);
	unsigned printable = 0;

	if (standard == &cmis_standard && (revision < 0x10 || revision >= 0x80))
		return false;
	if (!vendor || !page_has_content(image, standard->vendor))
		return true;
	for (unsigned i = 0; i < standard->vendor.length; i++)
		printable += !vendor[i] || (vendor[i] < 0x80 && isprint(vendor[i]));
	return printable >= 12 ||
	       (standard == &sff8472_standard ? revision == 0x04
					      : image_byte(image, 0, 128, 0) == identifier);
}

int optic_check(const struct image *image, struct error *error)
{
	const struct standard *standard = standard_of(image);
	int identifier = image_byte(image, 0, 0, -1);

	if (identifier < 0)
		return error_set(error, -ENODATA,
				 "the start of the lower page, which says what kind of module this "
				 "is, is missing");
	if (identifier == 0x00 || identifier == 0xff)
		return error_set(error, -ENODATA,
				 "the identifier reads %02Xh, as from an empty cage", identifier);
	if (!standard)
		return error_set(
			error, -EMEDIUMTYPE,
			"identifier %02Xh is not that of a CMIS, SFF-8636 or SFF-8472 module",
			identifier);
	if (!is_plausible(image, standard))
		return error_set(error, -EMEDIUMTYPE,
				 "the first byte is a module's identifier (%02Xh), but the rest is "
				 "not a module's memory",
				 identifier);
	return 0;
}

void optic_plan(const struct image *image, enum plan_kind kind, struct plan *plan)
{
	if (standard_of(image))
		standard_of(image)->plan(image, kind, plan);
}

void optic_measure(const struct image *image, struct reading *reading)
{
	if (standard_of(image))
		standard_of(image)->measure(image, reading);
	reading_prune(reading);
}

json_t *optic_describe(const struct image *image, json_t *warnings)
{
	const struct standard *standard = standard_of(image);
	json_t *module = must(json_object());

	if (standard) {
		json_put_text(module, "standard", standard->name);
		json_put_text(module, "form", forms[image_byte(image, 0, 0, 0)].name);
		standard->describe(image, module, warnings);
	}
	return module;
}

void optic_describe_live(const struct image *image, json_t *module)
{
	if (standard_of(image) != &cmis_standard)
		return;

	struct cmis_layout layout = cmis_layout_of(image);

	json_put(module, "data_paths", cmis_describe_paths(image, &layout));
	json_put(module, "vdm", vdm_list(image, &layout));
}

json_t *optic_decode(const struct image *image)
{
	CLEANUP(free) struct reading *reading = must_calloc(1, sizeof(*reading));
	json_t *object = must(json_object()), *warnings = must(json_array());
	json_t *module = optic_describe(image, warnings);

	optic_describe_live(image, module);
	optic_measure(image, reading);
	json_put(object, "module", module);
	reading_to_json(reading, object);
	json_put(object, "warnings", warnings);
	return object;
}
