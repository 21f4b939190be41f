// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/seal.h"

#include <pthread.h>
#include <string.h>

#include "base/array.h"
#include "model/codec.h"
#include "store/bytes.h"

#define SEALED_SIZE (LEDGER_PAGE - SEAL_SIZE)
/* The two bytes that are 2 in a file with a log, and 1 in one without. */
#define HEADER_LOG_MODE 18
/* How many bytes of each page are not SQLite's. */
#define HEADER_RESERVED 20
#define LOG_FRAME (24 + LEDGER_PAGE)

struct seal_counts seal_counts;
static sqlite3_vfs *system_vfs, vfs;
/* The log has checksums, but SQLite reads them only at the start. So these are kept here, by frame.
 * Without them, a page that was damaged in the log would be given a good seal. */
static ARRAY_OF(maybe_integer) log_checksums;

/* It follows the system's own struct of the file. */
struct sealed_file {
	sqlite3_io_methods methods;
	const sqlite3_io_methods *system;
	bool sealed; /* format 1 is not */
	bool read_only, without_log;
};

static struct sealed_file *sealed_of(sqlite3_file *file)
{
	return (struct sealed_file *)((char *)file + system_vfs->szOsFile);
}

/* With the number, so that a page that was written to the wrong place does not pass. */
static uint32_t seal_of(const uint8_t *page, uint32_t number)
{
	return checksum(page, SEALED_SIZE) ^ number;
}

bool seal_holds(const uint8_t page[LEDGER_PAGE], uint32_t number)
{
	return le_load(page + SEALED_SIZE, SEAL_SIZE) == seal_of(page, number);
}

/* Either will do, so that no flipped bit turns the checks off. */
static bool tells_of_seals(const uint8_t *header)
{
	return header[HEADER_RESERVED] || header[HEADER_VERSION + 3] > 1;
}

static int read_page(sqlite3_file *file, void *buffer, int size, sqlite3_int64 offset)
{
	struct sealed_file *own = sealed_of(file);
	int r = own->system->xRead(file, buffer, size, offset);
	uint8_t *page = buffer;

	if (size != LEDGER_PAGE)
		return r;
	own->sealed |= !offset && tells_of_seals(page);
	if (own->sealed && r != SQLITE_IOERR_NOMEM &&
	    (r != SQLITE_OK || !seal_holds(page, offset / LEDGER_PAGE + 1))) {
		seal_counts.faults++;
		return SQLITE_CORRUPT;
	}
	/* Or SQLite would try to create one. */
	if (!offset && own->without_log)
		memset(page + HEADER_LOG_MODE, 1, 2);
	return r;
}

static int write_page(sqlite3_file *file, const void *buffer, int size, sqlite3_int64 offset)
{
	struct sealed_file *own = sealed_of(file);
	uint8_t page[LEDGER_PAGE];

	if (own->read_only)
		return SQLITE_READONLY;
	seal_counts.writes++;
	own->sealed |= !offset && tells_of_seals(buffer);
	if (size != LEDGER_PAGE || !own->sealed)
		return own->system->xWrite(file, buffer, size, offset);
	memcpy(page, buffer, SEALED_SIZE);
	le_store(page + SEALED_SIZE, SEAL_SIZE, seal_of(page, offset / LEDGER_PAGE + 1));
	return own->system->xWrite(file, page, size, offset);
}

static maybe_integer *log_checksum_at(sqlite3_int64 offset)
{
	while (log_checksums.count <= (size_t)(offset / LOG_FRAME))
		ARRAY_ADD(log_checksums, (maybe_integer){});
	return &log_checksums.items[offset / LOG_FRAME];
}

static int read_log(sqlite3_file *file, void *buffer, int size, sqlite3_int64 offset)
{
	int r = sealed_of(file)->system->xRead(file, buffer, size, offset);
	const maybe_integer *written = size == LEDGER_PAGE ? log_checksum_at(offset) : NULL;

	if (!written ||
	    (r == SQLITE_OK && (!written->known || written->value == checksum(buffer, size))))
		return r;
	seal_counts.faults++;
	return SQLITE_CORRUPT;
}

static int write_log(sqlite3_file *file, const void *buffer, int size, sqlite3_int64 offset)
{
	if (size == LEDGER_PAGE)
		*log_checksum_at(offset) = (maybe_integer)KNOWN(checksum(buffer, size));
	return sealed_of(file)->system->xWrite(file, buffer, size, offset);
}

/* The directory's lock keeps other daemons out. */
static int skip_lock(sqlite3_file *file, int level)
{
	return SQLITE_OK;
}

static int open_file(sqlite3_vfs *self, const char *path, sqlite3_file *file, int flags,
		     int *ret_flags)
{
	struct sealed_file *own = sealed_of(file);
	int granted = 0, r = system_vfs->xOpen(system_vfs, path, file, flags, &granted);

	if (ret_flags)
		*ret_flags = flags;
	if (r != SQLITE_OK || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
		return r;

	*own = (struct sealed_file){ *file->pMethods, file->pMethods,
				     .read_only = granted & SQLITE_OPEN_READONLY };
	file->pMethods = &own->methods;
	if (flags & SQLITE_OPEN_WAL) {
		own->methods.xRead = read_log;
		own->methods.xWrite = write_log;
		ARRAY_CLEAR(log_checksums);
		return r;
	}
	own->methods.xRead = read_page;
	own->methods.xWrite = write_page;
	if (own->read_only) {
		own->methods.xLock = own->methods.xUnlock = skip_lock;
		own->without_log = access(sqlite3_filename_wal(path), F_OK) < 0;
	}
	return r;
}

static void register_vfs(void)
{
	system_vfs = must(sqlite3_vfs_find("unix-excl"));
	vfs = *system_vfs;
	vfs.zName = "zeroflap";
	vfs.szOsFile += (int)sizeof(struct sealed_file);
	vfs.xOpen = open_file;
	(void)sqlite3_vfs_register(&vfs, false);
}

const char *seal_vfs(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_vfs);
	return vfs.zName;
}

static sqlite3_file *file_of(sqlite3 *db)
{
	sqlite3_file *file = NULL;

	(void)sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	return must(file);
}

bool seal_is_read_only(sqlite3 *db)
{
	return sealed_of(file_of(db))->read_only;
}

void seal_check(sqlite3 *db, int64_t first, int64_t last)
{
	/* SQLite leaves out the page at 1 GiB, whose bytes it uses as locks. */
	const int64_t unused = (1 << 30) / LEDGER_PAGE + 1;
	sqlite3_file *file = file_of(db);
	uint8_t page[LEDGER_PAGE];

	for (int64_t number = first; number <= last; number++)
		if (number != unused &&
		    read_page(file, page, LEDGER_PAGE, (number - 1) * LEDGER_PAGE) != SQLITE_OK)
			return;
}
