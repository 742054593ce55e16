/* The places in a row's documents at which the server has to be asked for a type. */
#pragma once

#include "myhaul/sql/json_text.h"

/* Visits the ambiguous values of a row. */
typedef struct {
    const GPtrArray *columns;
    const MhValue *row;
    guint column; /* these two are where it stands */
    MhJsonToken token;
    guint depth;
    struct {
        MhValue key;   /* no data in an array */
        guint members; /* so far */
    } levels[MH_JSON_MOST_DEPTH + 1];
} MhJsonWalk;

/* Only the columns with `json_types` are walked. */
void mh_json_walk_start(MhJsonWalk *self, const GPtrArray *columns, const MhValue *row);
gboolean mh_json_walk_next(MhJsonWalk *self);

/* A list of paths, each with its column. */
typedef struct MhJsonPaths MhJsonPaths;

/* With `by_position`, members of objects are counted, not named. That costs the server more, but makes few paths of
 * documents whose keys are data. */
MhJsonPaths *mh_json_paths_new(gboolean by_position);
guint mh_json_paths_count(const MhJsonPaths *self);
/* The place in the list of the path at which the walk stands, or -1. */
int mh_json_paths_find(MhJsonPaths *self, const MhJsonWalk *walk);
/* Appends that path, unless it is there. */
void mh_json_paths_add(MhJsonPaths *self, const MhJsonWalk *walk);
void mh_json_paths_truncate(MhJsonPaths *self, guint count);
/* SQL for a string with the JSON_TYPE() of each path, or nothing where a document lacks it, and a comma after each. */
char *mh_json_paths_types_sql(const MhJsonPaths *self, const GPtrArray *columns);
void mh_json_paths_free(MhJsonPaths *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhJsonPaths, mh_json_paths_free)
