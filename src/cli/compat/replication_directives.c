/* The replication that `metadata` and --source-data order, as the options of --replicate. */
#include "table.h"

static guint
flags_of(const MhReplicationDirectives *directives)
{
    gboolean has_tls = g_strcmp0(g_hash_table_lookup(directives->keys, "source_ssl"), "1") == 0;
    gboolean has_gtids = g_strcmp0(g_hash_table_lookup(directives->keys, "source_auto_position"), "1") == 0;
    return (mh_replication_directives_demand(directives, "reset_replica", "reset_slave") ? MH_SOURCE_RESET : 0) |
           (mh_replication_directives_demand(directives, "change_source", "change_master") ? MH_SOURCE_CHANGE : 0) |
           (mh_replication_directives_demand(directives, "start_replica", "start_slave") ? MH_SOURCE_START : 0) |
           (has_tls ? MH_SOURCE_TLS : 0) | (has_gtids ? MH_SOURCE_AUTO_POSITION : 0);
}

static const char *
find_key(const MhReplicationDirectives *directives, const char *ending)
{
    g_autofree char *key = g_strconcat("source_", ending, NULL);
    g_autofree char *old_key = g_strconcat("master_", ending, NULL);
    const char *value =
        g_hash_table_lookup(directives->keys, g_hash_table_contains(directives->keys, key) ? key : old_key);
    return value != NULL && *value != '\0' ? value : NULL;
}

/* myloader pastes any other key into its statement. */
static gboolean
check_keys(const MhReplicationDirectives *directives, GError **error)
{
    GHashTableIter keys;
    gpointer key = NULL;
    g_hash_table_iter_init(&keys, directives->keys);
    while (g_hash_table_iter_next(&keys, &key, NULL))
        if (!g_regex_match_simple(
                "^((source|master)_(host|port|user|password|ssl|ssl_ca|ssl_cert|ssl_key|auto_position|log_file|"
                "log_pos)|myloader_exec_.*|executed_gtid_set|gtid_slave_pos|file|position|channel_name|"
                "get_(source|master)_public_key)$",
                key, G_REGEX_RAW, 0))
            return mh_fail(error, MH_ERROR_USAGE,
                           MH_METADATA_FILE " has %s for replication, which is not supported. Remove it, and set it by "
                                            "hand after the load",
                           (const char *)key);
    return TRUE;
}

gboolean
mh_translate_replication_directives(MhTranslator *self, const MhReplicationDirectives *directives,
                                    GPtrArray *replication, GError **error)
{
    static const char *const keys[][2] = { { "host", "host" },      { "port", "port" },
                                           { "user", "user" },      { "password", "password" },
                                           { "ssl_ca", "ssl-ca" },  { "ssl_cert", "ssl-cert" },
                                           { "ssl_key", "ssl-key" } };
    guint given = self->config->mydumper.source_flags & ~(guint)MH_SOURCE_IS_GIVEN;
    guint flags = given != 0 ? given : flags_of(directives);
    if (!(flags & MH_SOURCE_CHANGE))
        return !(flags & (MH_SOURCE_RESET | MH_SOURCE_START)) ||
               mh_fail(error, MH_ERROR_USAGE,
                       "replication is to be reset or started, but not set up, which is not supported. "
                       "Add exec_change_source, or do it by hand");
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        if (find_key(directives, keys[i][0]) != NULL)
            mh_settings_add(replication, mh_option_find(keys[i][1]), find_key(directives, keys[i][0]),
                            MH_LAYER_ENDPOINT_GROUP, MH_METADATA_FILE);
    if (flags & MH_SOURCE_TLS)
        mh_settings_add(replication, mh_option_find("ssl"), NULL, MH_LAYER_ENDPOINT_GROUP, MH_METADATA_FILE);
    const char *channel = g_hash_table_lookup(directives->keys, "channel_name");
    channel = channel != NULL ? channel : directives->channel;
    self->use = &(MhSetting){ .place = MH_METADATA_FILE };
    mh_translator_set(self, "replicate", NULL);
    /* myloader would replicate a part without any filter. */
    mh_translator_set(self, "accept-runtime-filters", NULL);
    mh_translator_set(self, "replicate-by", flags & MH_SOURCE_AUTO_POSITION ? "gtid" : "position");
    mh_translator_set(self, "follow", directives->channel != NULL ? "upstream" : "dumped");
    if (channel != NULL && *channel != '\0')
        mh_translator_set(self, "channel", channel);
    self->use = NULL;
    self->config->replicate.resets_channel = (flags & MH_SOURCE_RESET) != 0;
    self->config->replicate.stays_stopped = !(flags & MH_SOURCE_START);
    return check_keys(directives, error);
}
