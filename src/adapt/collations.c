/* MySQL's "0900" collations and MariaDB's "uca1400" ones follow two editions of the same Unicode algorithm. */
#include "translate_context.h"

static const char *const languages[][2] = {
    { "", "" },
    { "cs_", "czech_" },
    { "da_", "danish_" },
    { "de_pb_", "german2_" },
    { "eo_", "esperanto_" },
    { "es_", "spanish_" },
    { "es_trad_", "spanish2_" },
    { "et_", "estonian_" },
    { "hr_", "croatian_" },
    { "hu_", "hungarian_" },
    { "is_", "icelandic_" },
    { "la_", "roman_" },
    { "lt_", "lithuanian_" },
    { "lv_", "latvian_" },
    { "pl_", "polish_" },
    { "ro_", "romanian_" },
    { "sk_", "slovak_" },
    { "sl_", "slovenian_" },
    { "sv_", "swedish_" },
    { "tr_", "turkish_" },
    { "vi_", "vietnamese_" },
};

static const char *const strengths[] = { "ai_ci", "as_ci", "as_cs" };

/* Each group holds collations that stand for each other, the closest first. MySQL's never pad. */
static GStrv
find_group(const char *collation)
{
    static const char *const binary[] = { "utf8mb4_0900_bin", "utf8mb4_nopad_bin", NULL };
    if (g_strv_contains(binary, collation))
        return g_strdupv((GStrv)binary);
    for (gsize i = 0; i < G_N_ELEMENTS(languages); i++) {
        for (gsize k = 0; k < G_N_ELEMENTS(strengths); k++) {
            g_autofree char *names =
                g_strdup_printf("utf8mb4_%s0900_%s utf8mb4_uca1400_%snopad_%s utf8mb4_uca1400_%s%s%s", languages[i][0],
                                strengths[k], languages[i][1], strengths[k], languages[i][1], strengths[k],
                                i == 0 && k == 0 ? " utf8mb4_unicode_520_nopad_ci utf8mb4_unicode_520_ci" : "");
            g_auto(GStrv) group = g_strsplit(names, " ", -1);
            if (g_strv_contains((const char *const *)group, collation))
                return g_steal_pointer(&group);
        }
    }
    return NULL;
}

char *
mh_equivalent_collation(MhFeatures *features, const char *collation)
{
    g_autofree char *lower = g_ascii_strdown(collation, -1);
    g_auto(GStrv) group = find_group(lower);
    for (char **name = group; name != NULL && *name != NULL; name++)
        if (mh_features_has(features, MH_FEATURE_COLLATION, *name))
            return g_strdup(*name);
    /* What newer MariaDB gives a utf8mb3 session. */
    return strcmp(lower, "utf8mb3_uca1400_ai_ci") == 0 ? g_strdup("utf8mb3_unicode_520_ci") : NULL;
}
