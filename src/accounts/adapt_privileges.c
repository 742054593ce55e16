/* Privileges that the target calls by other names, or lacks, or has no object for. */
#include "adapt_context.h"

#define FIRST_MARIADB_WITH_NARROW_SUPER 110000
#define FIRST_MARIADB_WITH_READ_ONLY_APART 101100
#define FIRST_MYSQL_WITH_PARTIAL_REVOKES 80016
#define FIRST_MYSQL_WITH_LIBRARIES 90200

/* A global privilege that the target lacks becomes those of its counterparts that the target has. */
typedef struct {
    const char *privilege;
    const char *counterparts[4];
    gboolean is_renamed; /* within its family, so that nothing changes but the name */
} Mapping;

static const Mapping mappings[] = {
    { "SET_USER_ID", { "SET_ANY_DEFINER", "ALLOW_NONEXISTENT_DEFINER", "SET USER" }, TRUE },
    { "REPLICATION CLIENT", { "BINLOG MONITOR", "SLAVE MONITOR" }, TRUE },
    { "SET_ANY_DEFINER", { "SET_USER_ID", "SET USER" }, FALSE },
    { "SET USER", { "SET_ANY_DEFINER", "ALLOW_NONEXISTENT_DEFINER", "SET_USER_ID" }, FALSE },
    { "BINLOG MONITOR", { "REPLICATION CLIENT" }, FALSE },
    { "SLAVE MONITOR", { "REPLICATION CLIENT" }, FALSE },
    { "BINLOG ADMIN", { "BINLOG_ADMIN" }, FALSE },
    { "BINLOG_ADMIN", { "BINLOG ADMIN" }, FALSE },
    { "BINLOG REPLAY", { "REPLICATION_APPLIER" }, FALSE },
    { "REPLICATION_APPLIER", { "BINLOG REPLAY" }, FALSE },
    { "CONNECTION ADMIN", { "CONNECTION_ADMIN" }, FALSE },
    { "CONNECTION_ADMIN", { "CONNECTION ADMIN", "READ_ONLY ADMIN" }, FALSE },
    { "REPLICATION SLAVE ADMIN", { "REPLICATION_SLAVE_ADMIN" }, FALSE },
    { "REPLICATION_SLAVE_ADMIN", { "REPLICATION SLAVE ADMIN" }, FALSE },
    { "SHOW CREATE ROUTINE", { "SHOW_ROUTINE" }, FALSE },
    { "SHOW_ROUTINE", { "SHOW CREATE ROUTINE" }, FALSE },
};

typedef struct {
    const MhAdaptation *adaptation;
    const MhAccountDraft *draft;
    const MhRights *dumped;
    gboolean has_global_option;
    MhRights *adapted;
    GString *lacking; /* the descriptions of what is left out */
} Walk;

/* Returns the names of those that the target has. */
static char *
add_global(const Walk *self, const char *const *privileges, gboolean is_grantable)
{
    GString *names = g_string_new(NULL);
    for (; *privileges != NULL; privileges++) {
        if (!mh_privileges_has(self->adaptation->privileges, *privileges))
            continue;
        MhRight right = { .privilege = *privileges,
                          .is_grantable = is_grantable && mh_privilege_is_dynamic(*privileges) };
        mh_rights_add(self->adapted, &right);
        g_string_append_printf(names, "%s%s", names->len > 0 ? " and " : "", *privileges);
    }
    return g_string_free(names, FALSE);
}

static gboolean
add_counterparts(const Walk *self, const MhRight *right)
{
    const Mapping *mapping = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(mappings) && right->database == NULL; i++)
        if (strcmp(mappings[i].privilege, right->privilege) == 0)
            mapping = &mappings[i];
    if (mapping == NULL)
        return FALSE;
    gboolean is_grantable = mh_privilege_is_dynamic(right->privilege) ? right->is_grantable : self->has_global_option;
    g_autofree char *names = add_global(self, mapping->counterparts, is_grantable);
    if (*names != '\0' && (!mapping->is_renamed || self->adaptation->changes_flavor))
        mh_draft_note(self->adaptation, self->draft, "%s becomes %s", right->privilege, names);
    return *names != '\0';
}

static gboolean
holds_all(const MhRights *rights, const char *const *privileges)
{
    for (; *privileges != NULL; privileges++)
        if (!mh_rights_contain(rights, &(MhRight){ .privilege = *privileges }))
            return FALSE;
    return TRUE;
}

/* MariaDB has taken powers from SUPER, and its own upgrade gives them to the accounts that had it. On the way back,
 * SUPER brings them whether the account had them or not. */
static void
adapt_super(const Walk *self)
{
    static const struct {
        guint version;
        const char *parts[10];
    } splits[] = {
        { FIRST_MARIADB_WITH_READ_ONLY_APART, { "READ_ONLY ADMIN" } },
        { FIRST_MARIADB_WITH_NARROW_SUPER,
          { "SET USER", "FEDERATED ADMIN", "CONNECTION ADMIN", "BINLOG ADMIN", "BINLOG REPLAY", "BINLOG MONITOR",
            "SLAVE MONITOR", "REPLICATION SLAVE ADMIN", "REPLICATION MASTER ADMIN" } },
    };
    const MhAdaptation *adaptation = self->adaptation;
    guint from = adaptation->from_mariadb ? mh_version_number(adaptation->catalog->origin.version) : 0;
    guint to = adaptation->to_mariadb ? mh_server_version_number(adaptation->target) : 0;
    for (gsize i = 0; i < G_N_ELEMENTS(splits); i++) {
        if (from < splits[i].version && to >= splits[i].version)
            g_free(add_global(self, splits[i].parts, FALSE));
        if (from >= splits[i].version && to < splits[i].version && !holds_all(self->dumped, splits[i].parts)) {
            g_autofree char *names = g_strjoinv(", ", (char **)splits[i].parts);
            mh_draft_note(adaptation, self->draft, "SUPER gains the powers that it includes on the target: %s", names);
        }
    }
}

static gboolean
has_kind_of_program(const MhAdaptation *self, const char *program)
{
    if (g_strcmp0(program, "LIBRARY") == 0)
        return !self->to_mariadb && mh_server_version_number(self->target) >= FIRST_MYSQL_WITH_LIBRARIES;
    return program == NULL || self->to_mariadb || !g_str_has_prefix(program, "PACKAGE");
}

static gboolean
adapt_privilege(const Walk *self, const MhRight *right, GError **error)
{
    const MhAdaptation *adaptation = self->adaptation;
    if (!mh_privileges_has(adaptation->privileges, right->privilege) ||
        !has_kind_of_program(adaptation, right->program)) {
        g_autofree char *lacking = right->database != NULL ? mh_right_describe(right) : g_strdup(right->privilege);
        if (!add_counterparts(self, right))
            g_string_append_printf(self->lacking, "%s%s", self->lacking->len > 0 ? ", " : "", lacking);
        return TRUE;
    }
    gboolean is_missing = FALSE;
    if (!mh_right_follows_filters(right, adaptation->catalog) &&
        !mh_right_misses_object(adaptation->conn, right, &is_missing, error))
        return FALSE;
    g_autofree char *description = is_missing ? mh_right_describe(right) : NULL;
    if (!is_missing)
        mh_rights_add(self->adapted, right);
    else if (adaptation->translates)
        mh_draft_note(adaptation, self->draft, "%s is left out, since the target has no such object", description);
    else
        mh_draft_add_obstacle(
            self->draft,
            "the target has no object for %s. Create that first, or use --translate, which leaves the grant out",
            description);
    if (strcmp(right->privilege, "SUPER") == 0)
        adapt_super(self);
    return TRUE;
}

static void
check_restriction(const MhAdaptation *self, const MhAccountDraft *draft)
{
    if (mh_server_variable(self->target, "partial_revokes") == NULL)
        mh_draft_add_obstacle(draft,
                              "it would get more than it had, since the target has no partial revokes. Create the "
                              "account there first, with the grants that it is to have");
    else if (!mh_server_variable_is_on(self->target, "partial_revokes"))
        mh_draft_add_obstacle(draft, "it would get more than it had, unless you SET GLOBAL partial_revokes = ON");
}

/* Under partial_revokes, which the source cannot have had, a pattern is taken for a plain name. */
static gboolean
loses_pattern(const MhAdaptation *self, const MhRight *right)
{
    gboolean is_pattern = right->database != NULL && right->name == NULL && strpbrk(right->database, "%\\") != NULL;
    gboolean had_patterns =
        self->from_mariadb || mh_version_number(self->catalog->origin.version) < FIRST_MYSQL_WITH_PARTIAL_REVOKES;
    return is_pattern && had_patterns && mh_server_variable_is_on(self->target, "partial_revokes");
}

MhRights *
mh_adapt_privileges(const MhAdaptation *self, const MhAccountDraft *draft, const MhRights *rights, GError **error)
{
    g_autoptr(MhRights) adapted = mh_rights_new();
    g_autoptr(GString) lacking = g_string_new(NULL);
    const Walk walk = { .adaptation = self,
                        .draft = draft,
                        .dumped = rights,
                        .has_global_option = mh_rights_contain(rights, &(MhRight){ .privilege = MH_GRANT_OPTION }),
                        .adapted = adapted,
                        .lacking = lacking };
    gboolean is_restricted = FALSE;
    for (guint i = 0; i < mh_rights_count(rights); i++) {
        const MhRight *right = mh_rights_at(rights, i);
        is_restricted |= right->kind == MH_RIGHT_RESTRICTION;
        if (loses_pattern(self, right))
            mh_draft_add_obstacle(
                draft, "its grant on the pattern %s would give nothing, unless you SET GLOBAL partial_revokes = OFF",
                right->database);
        if (right->kind != MH_RIGHT_PRIVILEGE)
            mh_rights_add(adapted, right);
        else if (!adapt_privilege(&walk, right, error))
            return NULL;
    }
    if (is_restricted)
        check_restriction(self, draft);
    if (lacking->len > 0)
        mh_draft_note(self, draft, "privileges that the target lacks are left out: %s", lacking->str);
    return g_steal_pointer(&adapted);
}
