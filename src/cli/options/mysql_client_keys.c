#include "mysql_client_keys.h"

#include "cli/command/commands.h"

#include "myhaul/base/bytes.h"

#define OF_CONNECTION(key, what) .name = (key), .summary = (what), .section = MH_SECTION_CONNECTION
#define OF_SCRIPT(key, what) .name = (key), .summary = (what), .section = MH_SECTION_COMMAND

/* To pass over one of these would change the result or the security. Each summary says what it would do. */
static const MhOption unsupported[] = {
    { OF_CONNECTION("init-command", "change each session") },
    { OF_CONNECTION("init-command-add", "change each session") },
    { OF_CONNECTION("dns-srv-name", "choose the server") },
    { OF_CONNECTION("network-namespace", "choose the network") },
    { OF_CONNECTION("tls-sni-servername", "choose the server") },
    { OF_CONNECTION("tls-ciphersuites", "limit the ciphers") },
    { OF_CONNECTION("ssl-fips-mode", "limit the ciphers") },
    { OF_CONNECTION("password2", "be part of the login") },
    { OF_CONNECTION("password3", "be part of the login") },
    { OF_CONNECTION("oci-config-file", "be part of the login") },
    { OF_CONNECTION("authentication-oci-client-config-profile", "be part of the login") },
    { OF_CONNECTION("authentication-openid-connect-client-id-token-file", "be part of the login") },
    { OF_SCRIPT("safe-updates", "stop some of a script's statements") },
    { OF_SCRIPT("i-am-a-dummy", "stop some of a script's statements") },
    { OF_SCRIPT("one-database", "leave out some of a script's statements") },
    { OF_SCRIPT("delimiter", "end a script's statements") },
    { OF_SCRIPT("ignore-spaces", "change a script's sql_mode") },
};

static gboolean
is_for_client_groups(const MhOption *option)
{
    return option->section == MH_SECTION_CONNECTION || strcmp(option->name, "default-character-set") == 0;
}

static const MhOption *
find_unsupported(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(unsupported); i++)
        if (strcmp(unsupported[i].name, name) == 0)
            return &unsupported[i];
    return NULL;
}

/* Of two names that it begins, one that begins the other wins, as "password" does over "password2". */
static void
consider(const MhOption *option, const char *prefix, const MhOption **found, gboolean *is_ambiguous)
{
    if (!g_str_has_prefix(option->name, prefix))
        return;
    if (*found == NULL)
        *found = option;
    else if (!g_str_has_prefix(option->name, (*found)->name))
        *is_ambiguous = TRUE;
}

/* MariaDB's clients take any prefix that is unique, such as "pass". */
static const MhOption *
find_by_prefix(const char *prefix)
{
    const MhOption *found = NULL;
    gboolean is_ambiguous = FALSE;
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (is_for_client_groups(option))
            consider(option, prefix, &found, &is_ambiguous);
    for (gsize i = 0; i < G_N_ELEMENTS(unsupported); i++)
        consider(&unsupported[i], prefix, &found, &is_ambiguous);
    return is_ambiguous ? NULL : found;
}

const MhOption *
mh_stock_option_find(const char *key, const char **implied)
{
    const MhOption *option = mh_option_find_spelling(strcmp(key, "password1") == 0 ? "password" : key, implied);
    if (option != NULL)
        return is_for_client_groups(option) ? option : NULL;
    if (g_str_has_prefix(key, "skip-")) {
        *implied = "";
        return find_unsupported(key + strlen("skip-"));
    }
    option = find_unsupported(key);
    return option != NULL ? option : find_by_prefix(key);
}

gboolean
mh_stock_key_is_of_tls(const char *key)
{
    /* A session that is not resumed only costs a handshake. */
    return (g_str_has_prefix(key, "ssl") || g_str_has_prefix(key, "tls")) && !g_str_has_prefix(key, "ssl-session-data");
}

static gboolean
is_in_force(const MhSetting *setting)
{
    gboolean is_on = TRUE;
    if (setting == NULL || g_strcmp0(setting->value, "") == 0)
        return FALSE;
    return !mh_flag_parse(setting->value, &is_on) || is_on;
}

gboolean
mh_stock_options_check(MhConfig *config, const GPtrArray *settings, GError **error)
{
    for (gsize i = 0; mh_command_needs_server(config) && i < G_N_ELEMENTS(unsupported); i++) {
        const MhOption *option = &unsupported[i];
        const MhSetting *setting = mh_settings_last(settings, option->name);
        if (!is_in_force(setting))
            continue;
        g_autofree char *refusal =
            g_strdup_printf("%s: %s would %s, and is not supported. Move it to the group [mysql], or use --no-defaults",
                            setting->place, option->name, option->summary);
        if (option->section == MH_SECTION_CONNECTION)
            return mh_fail(error, MH_ERROR_USAGE, "%s", refusal);
        if (config->script_refusal == NULL)
            config->script_refusal = g_steal_pointer(&refusal);
    }
    return TRUE;
}
