/* What a dump holds, as plain data. Strings are UTF-8 and owned by their struct; an absent one is NULL. */
#pragma once

#include "myhaul/model/account.h"
#include "myhaul/model/position.h"

/* In an order in which they can be created. */
typedef enum {
    MH_OBJECT_DATABASE,
    MH_OBJECT_SEQUENCE,
    MH_OBJECT_TABLE,
    MH_OBJECT_LIBRARY,
    MH_OBJECT_PACKAGE,
    MH_OBJECT_PACKAGE_BODY,
    MH_OBJECT_FUNCTION,
    MH_OBJECT_PROCEDURE,
    MH_OBJECT_VIEW,
    MH_OBJECT_TRIGGER,
    MH_OBJECT_EVENT,
    MH_OBJECT_KINDS,
} MhObjectKind;

/* How a column's values are carried. */
typedef enum {
    MH_ENCODING_NUMBER,   /* decimal digits */
    MH_ENCODING_FLOAT,    /* in memory, the 8 little-endian bytes of the value as a double; in files, digits */
    MH_ENCODING_DOUBLE,   /* as a FLOAT */
    MH_ENCODING_ORDINAL,  /* a BIT, or an ENUM or SET whose text is ambiguous, as an unsigned number */
    MH_ENCODING_TEMPORAL, /* as the server prints it, in UTC */
    MH_ENCODING_TEXT,     /* the stored bytes, in the column's own character set */
    MH_ENCODING_BINARY,   /* the stored bytes */
    MH_ENCODING_PARSED,   /* UTF-8 that the server parses: JSON, UUID, INET */
    MH_ENCODINGS,
} MhEncoding;

typedef enum {
    MH_FORMAT_TSV,
    MH_FORMAT_CSV,
    MH_FORMAT_SQL,
    MH_FORMAT_PARQUET, /* those before it are text */
    MH_FORMATS,
} MhFormat;

typedef enum {
    MH_COMPRESSION_ZSTD,
    MH_COMPRESSION_GZIP,
    MH_COMPRESSION_NONE,
    MH_COMPRESSIONS,
} MhCompression;

typedef enum {
    MH_LAYOUT_NATIVE,
    MH_LAYOUT_MYDUMPER,
    MH_LAYOUTS,
} MhLayout;

/* What rows that are added to a table do about those with the same key. */
typedef enum {
    MH_DUPLICATES_FAIL,
    MH_DUPLICATES_IGNORE,
    MH_DUPLICATES_REPLACE,
} MhDuplicatePolicy;

/* The names of the values above, in order, each list ended by NULL. */
extern const char *const mh_object_kind_names[];
extern const char *const mh_encoding_names[];
extern const char *const mh_format_names[];
extern const char *const mh_compression_names[];
extern const char *const mh_layout_names[]; /* of those that can be written, which come first */
extern const char *const mh_duplicate_policy_names[];

/* One value of a row. SQL's NULL has no `data`. */
typedef struct {
    const char *data;
    gsize length;
} MhValue;

static inline MhValue
mh_value_of_double(double number, guint64 *storage)
{
    memcpy(storage, &number, sizeof number);
    *storage = GUINT64_TO_LE(*storage);
    return (MhValue){ (const char *)storage, sizeof *storage };
}

static inline double
mh_value_as_double(MhValue value)
{
    guint64 bits = 0;
    double number = 0;
    memcpy(&bits, value.data, sizeof bits);
    bits = GUINT64_FROM_LE(bits);
    memcpy(&number, &bits, sizeof number);
    return number;
}

typedef struct {
    char *name;
    char *type;      /* lower case, without length or attributes: "varchar" */
    char *charset;   /* for MH_ENCODING_TEXT */
    char *arguments; /* "6" of DATETIME(6), and the like, where they decide what a carried value means */
    MhEncoding encoding;
    gboolean nullable;
    guint precision; /* the digits of an integer or a DECIMAL; 0 if the dump does not say, nor then the next two */
    guint scale;
    gboolean is_unsigned;
    gboolean descending; /* as part of a key */
    guint members;       /* of an ENUM that is part of a key */
    gboolean json_types; /* its documents are read with the types of their values, as json_text.h marks them */
    guint end_year;      /* of a history's row_end: the year in which current rows end, 2038 or 2106 */

    /* No record holds these. */
    char *expression; /* SQL that is dumped in its place, or NULL */
    gboolean auto_increment;
} MhColumn;

/* What the optimizer knows of the values in a column. */
typedef struct {
    char *column;
    guint buckets; /* as many as were asked for; 0 on MariaDB */
    gboolean updates_itself;
    char *data; /* MySQL's JSON; NULL if the target is to compute it */
} MhHistogram;

/* A spatial reference system. It belongs to the server, and a geometry has only its number. */
typedef struct {
    guint id;
    char *name;
    char *definition;
    char *organization;
    char *organization_id;
    char *description;
} MhReferenceSystem;

/* What some rows of a chunk or a table have that LOAD DATA does not restore, or that not every server takes. */
typedef struct {
    gboolean typed_json; /* documents with the marks of json_text.h */
    gboolean empty_geometry;
    gboolean zero_length;   /* versions of a history that ended as they began; their chunks hold no others */
    gboolean negative_zero; /* in a DOUBLE */
} MhSpecialRows;

typedef struct MhObject MhObject;
struct MhObject {
    MhObjectKind kind;
    char *database;
    char *name;               /* of a database, the same as `database` */
    char *label;              /* for messages: "table shop.orders" */
    char *path;               /* its place in a dump, made from the names but never read back as them: "shop/orders" */
    char *layout_data;        /* what the layout that is being written has noted about it, or NULL */
    GString *definition;      /* one CREATE statement, in `charset`; NULL in a dump without schemas */
    GStrv loadable_functions; /* that it calls; may be NULL */
    GStrv srids;              /* the numbers of the spatial reference systems that it uses; may be NULL */

    /* Sentences for flaws.h. Each makes a dump, and a load of it, end with MH_ERROR_DAMAGED. */
    char *omission;        /* why the dump has neither its definition nor its rows */
    char *definition_flaw; /* why its definition is not exact */
    char *rows_flaw;       /* why its rows are not */

    /* The session in which a stored program or view was created. A database has only `collation`. */
    char *sql_mode;
    char *charset;
    char *collation;
    char *database_collation;
    char *time_zone;

    gboolean is_read_only; /* of a database */
    gboolean is_partial;   /* a database of which filters have left out tables or views */
    GStrv left_out;        /* their names, unless they are many, or more than the rest */

    char *table;      /* of a trigger */
    gboolean broken;  /* a view or routine that uses something that the source, or the dump, lacks */
    char *next_value; /* of a sequence */
    char *cycles;     /* of a sequence */

    /* Tables */
    char *engine;
    GPtrArray *columns; /* MhColumn: those that a chunk holds, in its order; of a view, at most their names */
    GPtrArray *key;     /* MhColumn: the unique key that orders and bounds the chunks; empty without one */
    char *key_name;
    GPtrArray *generated;  /* MhColumn: stored ones, which no chunk holds and the target computes again */
    GPtrArray *histograms; /* MhHistogram */
    gboolean has_rows;     /* its rows are part of the dump, even if there are none */
    char *row_start;       /* the columns of the period, if the rows include their history */
    char *row_end;
    char *where;  /* only rows that satisfy this were taken */
    guint64 rows; /* exact in a stored dump, otherwise estimates */
    guint64 bytes;
    guint64 largest_row;   /* 0 when not known */
    MhSpecialRows special; /* none when not known */
    gboolean is_masked;    /* rules have changed its values, or left out columns, or rows past a limit */
    char *rules_sha256;    /* of the per-table rules that it was dumped under, or NULL */

    /* Of a copy that was adapted to a target. A table that needs no adapting may have no copy. */
    MhObject *original;   /* as dumped, which is how its files are read */
    gboolean translated;  /* for a server of another kind, which prints it in its own way */
    GPtrArray *obstacles; /* sentences: what it has that the target lacks; NULL for nothing */
};

#define MH_DEFAULT_PORT 3306

/* Where a replica stood in one of its sources. */
typedef struct {
    char *channel; /* "" for the default one */
    char *host;
    guint port;
    guint server_id; /* 0 if it is not known */
    char *server_uuid;
    MhBinlogPosition position; /* in the source's log; without a file before anything was applied */
} MhUpstream;

/* Stands for what another program's dump does not say. */
#define MH_UNKNOWN "unknown"

/* The server that was dumped, and the instant. */
typedef struct {
    char *address;
    char *version;
    char *flavor;      /* "mysql", "mariadb" or MH_UNKNOWN */
    char *time;        /* ISO 8601, UTC */
    char *lock_method; /* a value of --lock */
    gboolean consistent;
    gboolean ignores_case;  /* in the names of databases and tables */
    gboolean in_local_time; /* a TIMESTAMP is in the server's own time zone, not in UTC */
    /* What a character set that is named alone means there: "utf8=utf8mb3,utf8mb4=utf8mb4_0900_ai_ci". NULL if the
     * dump does not say. */
    char *default_collations;
    char *fulltext_settings;   /* a line of "variable=value" for each; NULL if the dump does not say */
    char *statement_settings;  /* the same, of those that a binlog does not record with a statement */
    MhBinlogPosition position; /* without a file when the server keeps no binlog */
    GPtrArray *upstreams;      /* MhUpstream; NULL unless the server is a replica */

    /* For replication from it. */
    char *login;
    char *hostname;
    guint port;
    guint server_id;
    char *server_uuid;
    char *gtid_mode;
    char *binlog_format;
    char *system_zone;        /* as mh_source_system_zone() gives it */
    gboolean logs_replicated; /* its binlog has what it replicates */
    gboolean lacks_tls;
    gboolean is_managed;     /* by RDS, which logs changes to tables of its own */
    gboolean is_partial;     /* filters have left out some of its databases */
    gboolean lacks_triggers; /* filters have left out triggers */

    /* Of a dump that is running; no file holds these. */
    double lock_seconds; /* for which taking the snapshot may have held up writers */
    char *witness;       /* a user lock that it holds on the server, or NULL */
    gboolean blocks_ddl;
    gboolean has_local_gtids; /* as mh_source_has_local_gtids() says */
    gint64 clock_from;        /* the snapshot lies between these two on the server's clock, in microseconds; or 0 */
    gint64 clock_to;
} MhOrigin;

typedef struct {
    MhOrigin origin;
    gboolean knows_origin; /* FALSE if another program has dumped it, and has left much of that unsaid */
    gboolean is_final;     /* its producer will change no object any more, as one that is still dumping may */
    MhFormat format;
    MhCompression compression;
    MhLayout layout;
    MhDuplicatePolicy duplicates;
    gconstpointer layout_data;    /* borrowed: the options of the layout that is being written, or NULL */
    GPtrArray *objects;           /* MhObject; a table's triggers are in firing order */
    GPtrArray *accounts;          /* MhAccount; NULL unless they were asked for */
    GPtrArray *reference_systems; /* MhReferenceSystem; catalogs share it, so it is replaced and never changed */
} MhCatalog;

MhColumn *mh_column_new(const char *name, const char *type, MhEncoding encoding, const char *charset);
void mh_column_free(MhColumn *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhColumn, mh_column_free)
/* Whether it is an ENUM or a SET. */
gboolean mh_column_has_members(const MhColumn *self);
/* Whether it is what an ENUM holds in place of a value that was none of its members, or may be. */
gboolean mh_value_is_enum_error(const MhColumn *column, MhValue value);
/* The place of the MhColumn with this name, in any case, or -1. */
int mh_columns_find(const GPtrArray *columns, const char *name);

/* A warning for when these rows replace those of a whole table, or NULL if they are all and real. */
char *mh_table_describe_loss(const MhObject *table);

/* Leaves a table no rows, nor any description of them. */
void mh_table_forget_rows(MhObject *table);

/* Objects are counted, so that catalogs can share them. */
MhObject *mh_object_new(MhObjectKind kind, const char *database, const char *name);
/* A deep copy under another name, with `original` set. */
MhObject *mh_object_new_from(MhObject *original, const char *database, const char *name);
/* The same, but it shares the lists of columns, which must not be changed before mh_object_unshare_columns(). */
MhObject *mh_object_new_sharing(MhObject *original, const char *database, const char *name);
void mh_object_unshare_columns(MhObject *self);
/* Such a sharing copy under the same name, which has no `original`, and stands for itself. */
MhObject *mh_object_copy(MhObject *object);
/* Gives it another database, and a label to match. Its definition stays. */
void mh_object_move(MhObject *self, const char *database);
/* Lets a copy whose definition has stayed the original's do without its own. Neither may be changed afterwards. */
void mh_object_share_definition(MhObject *self);
/* Whether a copy that shares all it can with its original differs from that in nothing. */
gboolean mh_object_is_unchanged(const MhObject *self);
/* Its `original`, or itself if it is no copy. */
static inline const MhObject *
mh_object_as_dumped(const MhObject *self)
{
    return self->original != NULL ? self->original : self;
}
MhObject *mh_object_ref(MhObject *self);
void mh_object_unref(MhObject *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhObject, mh_object_unref)
/* A hash key that is equal for objects that cannot exist side by side, such as a table and a view of one name. */
char *mh_object_key(MhObjectKind kind, const char *database, const char *name);
/* A hash key for the name of a table or, if that is NULL, of a database. */
char *mh_table_key(const char *database, const char *table);
/* Whether it is a table, a view or a sequence, which share their names. */
gboolean mh_object_is_like_table(const MhObject *self);
/* Whether the table's engine has snapshots and rollback. */
gboolean mh_object_is_transactional(const MhObject *self);
/* In the database mysql, while a load has changed the server's settings. */
#define MH_TUNING_TABLE "_myhaul_tuning"
gboolean mh_database_is_system(const char *name);
/* Whether it is one of those in the database mysql that describe the very server that has them. */
gboolean mh_table_is_server_state(const MhObject *self);
/* FALSE for a table whose engine only passes rows on, and for the server's logs. */
gboolean mh_table_owns_rows(const MhObject *self);
/* The bytes of a row, by the server's estimates. */
guint64 mh_table_row_size(const MhObject *self);
GPtrArray *mh_object_list_new(void);

void mh_object_add_obstacle(MhObject *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

GPtrArray *mh_reference_system_list_new(void);
GPtrArray *mh_upstream_list_new(void);
void mh_origin_clear(MhOrigin *self);

MhCatalog *mh_catalog_new(void);
/* A catalog with the same origin and settings, and no objects or accounts. */
MhCatalog *mh_catalog_new_like(const MhCatalog *other);
MhCatalog *mh_catalog_ref(MhCatalog *self);
void mh_catalog_unref(MhCatalog *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhCatalog, mh_catalog_unref)
guint mh_catalog_count(const MhCatalog *self, MhObjectKind kind);
