/* What the unit tests and the fuzz targets share. */
#pragma once

#include "myhaul/io/store.h"
#include "myhaul/model/chunk.h"
#include "myhaul/rows/format.h"

/* A literal, NULs and all. */
#define VALUE(literal) ((MhValue){ (literal), sizeof(literal) - 1 })
#define NULL_VALUE ((MhValue){ NULL, 0 })

/* Checks the error's kind and, with a glob, its message. Then clears it. */
void assert_failure(GError **error, MhErrorCode code, const char *pattern);
void assert_same_bytes(const GString *found, const GString *expected);
GString *random_bytes(GRand *random, gsize length);

/* A table db.t with columns a, b, c and so on, one for each of `kinds`: n number, f float, d double, o ordinal,
 * t temporal, b binary, p parsed, and text in u utf8mb4, l latin1, a ascii or s sjis. */
#define COLUMN_KINDS "nfdotbpulas"
MhObject *table_new(const char *kinds);
/* Appends to `text`, which is whole once the writer is finished. */
MhRowWriter *row_writer_new(const MhObject *table, MhFormat format, GString *text);
MhObject *defined_object_new(MhObjectKind kind, const char *name, const char *definition);
void assert_same_row(const MhValue *found, const MhValue *expected, guint count);

/* Gives at most `step` bytes of `data`, which it borrows, for each read. */
MhSource *trickle_source_new(const void *data, gsize length, gsize step);
GString *compress_bytes(const GString *plain, MhCompression compression);
/* Both halves of one fixed key. */
MhKeys *test_keys_new(void);
GString *encrypt_bytes(const GString *plain);

/* Files in memory, for one thread. `text` has each under a line "== PATH". In it, <sha256 PATH> and <size PATH>
 * stand for those of an earlier file, so that a dump can be edited and still pass its checks. */
MhStorage *memory_storage_new(const char *text, gsize length);
/* Path to GString. */
GHashTable *memory_storage_files(MhStorage *storage);

MhStorage *storage_for_writing(const char *location, GError **error);
MhStorage *storage_for_reading(const char *location, GError **error);

/* A new, empty working directory, which lasts until the scope ends. */
typedef struct Sandbox Sandbox;
Sandbox *sandbox_enter(void);
void sandbox_leave(Sandbox *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_leave)
#define IN_SANDBOX G_GNUC_UNUSED g_autoptr(Sandbox) sandbox = sandbox_enter()
/* `length` may be -1. Only the owner can read the file. */
void put_file(const char *path, const void *content, gssize length);
