// SPDX-License-Identifier: GPL-2.0-or-later
#include "optics/optic.h"

#include <ctype.h>

#include "optics/cmis.h"
#include "optics/elsfp.h"
#include "optics/vdm.h"

/* NULL for an image of unknown kind. */
static const struct decoding *decoding_of(const struct image *image)
{
	static const struct decoding *const decodings[] = { [STANDARD_CMIS] = &cmis_decoding,
							    [STANDARD_SFF8636] = &sff8636_decoding,
							    [STANDARD_SFF8472] =
								    &sff8472_decoding };

	return decodings[standard_of(image)];
}

/* One byte says little, so check a second thing that every real transceiver gets right. */
static bool is_plausible(const struct image *image)
{
	enum standard standard = standard_of(image);
	struct range name = decoding_of(image)->vendor;
	int identifier = image_byte(image, 0, 0, 0), revision = image_byte(image, 0, 1, 0x50);
	const uint8_t *vendor = image_get(image, name);
	unsigned printable = 0;

	if (standard == STANDARD_CMIS && (revision < 0x10 || revision >= 0x80))
		return false;
	if (!vendor || !page_has_content(image, name))
		return true;
	for (unsigned i = 0; i < name.length; i++)
		printable += !vendor[i] || (vendor[i] < 0x80 && isprint(vendor[i]));
	return printable >= 12 ||
	       (standard == STANDARD_SFF8472 ? revision == 0x04
					     : image_byte(image, 0, 128, 0) == identifier);
}

int optic_check(const struct image *image, struct error *error)
{
	int identifier = image_byte(image, 0, 0, -1);

	if (identifier < 0)
		return error_set(error, -ENODATA,
				 "the start of the lower page, which says what kind of module this "
				 "is, is missing");
	if (identifier == 0x00 || identifier == 0xff)
		return error_set(error, -ENODATA,
				 "the identifier reads %02Xh, as from an empty cage", identifier);
	if (!standard_of(image))
		return error_set(
			error, -EMEDIUMTYPE,
			"identifier %02Xh is not that of a CMIS, SFF-8636 or SFF-8472 module",
			identifier);
	if (!is_plausible(image))
		return error_set(error, -EMEDIUMTYPE,
				 "the first byte is a module's identifier (%02Xh), but the rest is "
				 "not a module's memory",
				 identifier);
	return 0;
}

void optic_plan(const struct image *image, enum plan_kind kind, struct plan *plan)
{
	if (decoding_of(image))
		decoding_of(image)->plan(image, kind, plan);
}

void optic_measure(const struct image *image, struct reading *reading)
{
	if (decoding_of(image))
		decoding_of(image)->measure(image, reading);
	/* An optic that has a temperature and no supply at all just lacks that monitor. */
	if (reading_get(reading, METRIC_VOLTAGE, 0) == 0 &&
	    reading_get(reading, METRIC_TEMPERATURE, 0) > 0)
		reading->length[METRIC_VOLTAGE] = 0;
	/* The bytes are then of some other page. */
	if (!reading_is_credible(reading))
		*reading = (struct reading){};
	reading_prune(reading);
}

json_t *optic_describe(const struct image *image, json_t *warnings)
{
	const struct decoding *decoding = decoding_of(image);
	json_t *module = must(json_object());

	if (decoding) {
		json_put_text(module, "standard", decoding->name);
		json_put_text(module, "form", form_name(image));
		decoding->describe(image, module, warnings);
	}
	return module;
}

void optic_describe_live(const struct image *image, json_t *module)
{
	if (standard_of(image) != STANDARD_CMIS)
		return;

	struct cmis_layout layout = cmis_layout_of(image);

	json_put(module, "data_paths", cmis_describe_paths(image, &layout));
	json_put(module, "vdm", vdm_list(image, &layout));
	json_put(module, "lasers", layout.is_laser ? elsfp_list(image, &layout) : NULL);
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
