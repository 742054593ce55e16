#include "translate_context.h"

void
mh_translation_note(const MhTranslation *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *change = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!self->allowed)
        mh_object_add_obstacle(self->object, "it needs --translate, with which %s", change);
    else if (!g_hash_table_contains(self->noted, change))
        mh_log(self->log, MH_LOG_INFO, "%s: %s", self->object->label, change);
    g_hash_table_add(self->noted, change);
}
