#include "variables.h"

#include "myhaul/environment.h"

static gboolean
add_variable(GPtrArray *settings, const MhOption *option, const char *name, MhLayer layer, char **environment,
             GError **error)
{
    g_autofree char *value = NULL;
    if (!mh_environment_read(environment, name, &value, error))
        return FALSE;
    if (value != NULL)
        mh_settings_add(settings, option, value, layer, name);
    return TRUE;
}

static gboolean
add_own(GPtrArray *settings, const char *prefix, char **environment, GError **error)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        g_autofree char *upper = g_strdelimit(g_ascii_strup(option->name, -1), "-", '_');
        g_autofree char *name = g_strconcat(prefix, upper, NULL);
        if (option->section == MH_SECTION_CONNECTION &&
            !add_variable(settings, option, name, MH_LAYER_OWN_VARIABLE, environment, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
mh_variables_read(GPtrArray *settings, char **environment, GError **error)
{
    for (const MhOption *option = mh_options; option->name != NULL; option++) {
        if (option->fallback != NULL)
            mh_settings_add(settings, option, option->fallback, MH_LAYER_DEFAULT, NULL);
        if (option->variable != NULL &&
            !add_variable(settings, option, option->variable, MH_LAYER_ENVIRONMENT, environment, error))
            return FALSE;
    }
    return add_own(settings, "MYHAUL_", environment, error);
}

gboolean
mh_variables_read_sides(GPtrArray *const sides[MH_SIDES], char **environment, GError **error)
{
    /* MYHAUL_SOURCE_… is what lock gives its command. */
    static const char *const prefixes[MH_SIDES] = {
        [MH_SIDE_TARGET] = "MYHAUL_TARGET_", [MH_SIDE_REPLICATION] = "MYHAUL_REPLICATION_"
    };
    for (MhSide side = 0; side < MH_SIDES; side++)
        if (sides[side] != NULL && prefixes[side] != NULL && !add_own(sides[side], prefixes[side], environment, error))
            return FALSE;
    return TRUE;
}
