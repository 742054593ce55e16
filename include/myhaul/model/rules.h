/* The per-table sections of option files: [`db`.`table`], where an empty name stands for any. */
#pragma once

#include "myhaul/model/catalog.h"

/* A line of an option file, as written. */
typedef struct {
    char *group;
    char *key;
    char *value; /* as written, less a comment; NULL without "=" */
    char *place; /* the file and line */
} MhOptionLine;

/* From a line of the form "key = value # comment". */
MhOptionLine *mh_option_line_new(const char *group, const char *text, const char *place);
void mh_option_line_free(MhOptionLine *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhOptionLine, mh_option_line_free)
/* Takes off the quotes that enclose all of it. The caller owns the result. */
char *mh_option_value_unquote(const char *text);
/* Whether more than a comment follows the ] of a per-table section. `group` is what follows its [. */
gboolean mh_option_group_hides_text(const char *group);
/* Whether it stands in a per-table section, or looks as if it was meant to. */
gboolean mh_option_line_is_rule(const MhOptionLine *self);

typedef enum {
    MH_RULE_WHERE,
    MH_RULE_LIMIT,
    MH_RULE_EXPORT,
    MH_RULE_SELECT_LIST,
    MH_RULE_INSERT_LIST,
    MH_RULE_REPLACEMENTS, /* "`a`:expression,`b`:expression" */
    MH_RULE_EXPRESSION,   /* of one column */
    MH_RULE_MASK,         /* likewise */
} MhRuleKind;

typedef enum {
    MH_PART_SCHEMA = 1 << 0,
    MH_PART_DATA = 1 << 1,
    MH_PART_TRIGGER = 1 << 2,
    MH_ALL_PARTS = MH_PART_SCHEMA | MH_PART_DATA | MH_PART_TRIGGER,
} MhPart;

typedef struct {
    MhRuleKind kind;
    char *database; /* "" for any */
    char *table;    /* likewise */
    char *column;
    char *text;
    guint64 number; /* a limit, or MhPart bits */
    char *place;
    gboolean is_named; /* its file was named on the command line, or included by such a one */
} MhRule;

/* A list of MhRule. */
GPtrArray *mh_rules_new(void);
/* Fails with MH_ERROR_USAGE if the line is not understood. */
gboolean mh_rules_add(GPtrArray *rules, const MhOptionLine *line, GError **error);
gboolean mh_rule_covers(const MhRule *self, const char *database, const char *table);
/* The last one of the most specific section, or NULL. `rules` may be NULL. */
const MhRule *mh_rules_find(const GPtrArray *rules, MhRuleKind kind, const char *database, const char *table);
/* Fails if its section names none of `tables`. */
gboolean mh_rule_check_section(const MhRule *self, const GPtrArray *tables, GError **error);
/* A hash of those that concern the table's rows, or NULL if there is none. `rules` may be NULL. */
char *mh_rules_digest(const GPtrArray *rules, const char *database, const char *table);
/* These words and a short hash, which changes when they do. */
#define MH_RULES_LEAD "per-table rules "
char *mh_rules_describe(const GPtrArray *rules);
