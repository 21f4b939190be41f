// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/bytes.h"

#include <zlib.h>

#include "base/text.h"

void bytes_clear(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){};
}

uint8_t *bytes_extend(struct bytes *bytes, size_t size)
{
	if (!bytes->data || bytes->capacity - bytes->size < size) {
		bytes->capacity = 2 * bytes->size + size + 256;
		bytes->data = must_resize(bytes->data, bytes->capacity, 1);
	}
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

void bytes_put_varint(struct bytes *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*bytes_extend(bytes, 1) = value | 0x80;
	*bytes_extend(bytes, 1) = value;
}

void bytes_put_text(struct bytes *bytes, const char *text)
{
	bytes_put_varint(bytes, strlen(text));
	for (; *text; text++)
		*bytes_extend(bytes, 1) = *text;
}

const uint8_t *scan_bytes(struct scanner *scanner, size_t size)
{
	scanner->failed |= size > scanner->left;
	if (scanner->failed)
		return NULL;
	scanner->data += size;
	scanner->left -= size;
	return scanner->data - size;
}

uint64_t scan_varint(struct scanner *scanner)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint8_t *byte = scan_bytes(scanner, 1);

		if (!byte)
			break;
		value |= (uint64_t)(*byte & 0x7f) << shift;
		if (*byte < 0x80)
			return value;
	}
	scanner->failed = true;
	return 0;
}

void scan_text(struct scanner *scanner, char *out, size_t size)
{
	size_t length = scan_varint(scanner);
	const uint8_t *text = scan_bytes(scanner, length);

	(void)text_escape(out, size, text, text ? length : 0);
}

void le_store(uint8_t *at, unsigned width, uint64_t value)
{
	for (unsigned i = 0; i < width; i++)
		at[i] = value >> 8 * i;
}

uint64_t le_load(const uint8_t *at, unsigned width)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < width; i++)
		value |= (uint64_t)at[i] << 8 * i;
	return value;
}

uint32_t checksum(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}
