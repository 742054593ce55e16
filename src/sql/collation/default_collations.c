/* The collation that a character set takes when none is named, by server and version. */
#include "myhaul/base/bytes.h"
#include "myhaul/sql/collation/collations.h"

#define FIRST_MYSQL_WITH_0900 80000
#define FIRST_MARIADB_WITH_UCA1400 110500

static gboolean
is_at_least(const MhOrigin *origin, const char *flavor, guint wanted)
{
    g_auto(GStrv) parts = g_strsplit(origin->version, ".", 3);
    if (strcmp(origin->flavor, flavor) != 0 || g_strv_length(parts) < 2)
        return FALSE;
    return 10000 * g_ascii_strtoull(parts[0], NULL, 10) + 100 * g_ascii_strtoull(parts[1], NULL, 10) >= wanted;
}

const char *
mh_origin_printed_collations(const MhOrigin *origin)
{
    return is_at_least(origin, "mysql", FIRST_MYSQL_WITH_0900) ? "utf8mb4=utf8mb4_0900_ai_ci" : "";
}

const char *
mh_origin_default_collations(const MhOrigin *origin)
{
    if (origin->default_collations != NULL)
        return origin->default_collations;
    if (is_at_least(origin, "mariadb", FIRST_MARIADB_WITH_UCA1400))
        return "utf8mb3=utf8mb3_uca1400_ai_ci,ucs2=ucs2_uca1400_ai_ci,utf8mb4=utf8mb4_uca1400_ai_ci,"
               "utf16=utf16_uca1400_ai_ci,utf32=utf32_uca1400_ai_ci";
    return mh_origin_printed_collations(origin);
}

/* The list may come from a dump, and the value goes into SQL, so only a plain word counts. */
static char *
look_up(const char *defaults, const char *name)
{
    g_auto(GStrv) entries = g_strsplit(defaults, ",", -1);
    g_autofree char *prefix = g_strconcat(name, "=", NULL);
    for (char **entry = entries; *entry != NULL; entry++)
        if (g_str_has_prefix(*entry, prefix) && mh_is_word(*entry + strlen(prefix), "_"))
            return g_strdup(*entry + strlen(prefix));
    return NULL;
}

char *
mh_default_charset(const char *defaults, const char *charset)
{
    if (g_ascii_strcasecmp(charset, "utf8") != 0)
        return g_ascii_strdown(charset, -1);
    char *meant = look_up(defaults, "utf8");
    return meant != NULL ? meant : g_strdup("utf8mb3");
}

static char *
primary_collation(const char *charset)
{
    static const char *const languages[][2] = {
        { "big5", "chinese" }, { "cp932", "japanese" },  { "dec8", "swedish" },   { "eucjpms", "japanese" },
        { "euckr", "korean" }, { "gb18030", "chinese" }, { "gb2312", "chinese" }, { "gbk", "chinese" },
        { "hp8", "english" },  { "latin1", "swedish" },  { "latin5", "turkish" }, { "sjis", "japanese" },
        { "swe7", "swedish" }, { "tis620", "thai" },     { "ujis", "japanese" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(languages); i++)
        if (strcmp(charset, languages[i][0]) == 0)
            return g_strdup_printf("%s_%s_ci", charset, languages[i][1]);
    return g_strconcat(charset, strcmp(charset, "binary") == 0 ? "" : "_general_ci", NULL);
}

char *
mh_default_collation(const char *defaults, const char *charset)
{
    g_autofree char *meant = mh_default_charset(defaults, charset);
    char *listed = look_up(defaults, meant);
    return listed != NULL ? listed : primary_collation(meant);
}
