/* What the translation of any one option may do to the configuration. */
#include "table.h"

/* They let a file win over the command line. We do not for a connection, which could lead to another server. */
void
mh_translator_set(MhTranslator *self, const char *native, const char *value)
{
    const MhOption *option = mh_option_find(native);
    const char *place = self->use != NULL ? self->use->place : NULL;
    gboolean yields = place != NULL && option->section == MH_SECTION_CONNECTION;
    mh_settings_add(self->settings, option, value, yields ? MH_LAYER_COMMAND_GROUP : MH_LAYER_COMMAND_LINE, place);
}

void
mh_translator_add_session(MhTranslator *self, char *statement)
{
    GPtrArray **settings = &self->config->server.session_settings;
    if (*settings == NULL)
        *settings = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*settings, statement);
}

gboolean
mh_translator_fail(const MhTranslator *self, const char *expected, GError **error)
{
    return mh_fail(error, MH_ERROR_USAGE, "--%s takes %s, not '%s'", self->use->option->name, expected,
                   self->use->value);
}
