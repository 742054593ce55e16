/* The file that marks a repository, and names the folders that are being written or removed. */
#include <jansson.h>

#include "private.h"

#define FORMAT_NAME "myhaul-repository"
#define VERSION 1
#define LONGEST_STATE ((gsize)64 * 1024)

gboolean
mh_state_read(MhRepository *self, GError **error)
{
    g_autoptr(MhStorage) top = self->store->open(self->store, NULL, error);
    if (top == NULL)
        return FALSE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) text = mh_storage_read(top, MH_STATE_FILE, LONGEST_STATE, &failure);
    if (text == NULL)
        return g_error_matches(failure, MH_ERROR, MH_ERROR_DAMAGED) || mh_propagate(&failure, error) ||
               mh_storage_fail_in(top, MH_STATE_FILE, error);

    json_auto_t *json = json_loadb(text->str, text->len, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(json, "version"));
    if (g_strcmp0(json_string_value(json_object_get(json, "format")), FORMAT_NAME) != 0 || version < 1) {
        mh_log(self->run->log, MH_LOG_WARNING, "%s/" MH_STATE_FILE " is damaged. No backup depends on it",
               top->location);
        return TRUE;
    }
    if (version > VERSION)
        return mh_fail(error, MH_ERROR_FAILED,
                       "the repository %s has version %" JSON_INTEGER_FORMAT ", but myhaul " MYHAUL_VERSION
                       " reads only up to version %d. Install a newer myhaul",
                       top->location, version, VERSION);
    self->has_state = TRUE;
    json_t *names = json_object_get(json, "pending");
    for (gsize i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name != NULL && mh_is_backup_name(name))
            g_ptr_array_add(self->pending, g_strdup(name));
    }
    return TRUE;
}

gboolean
mh_state_write(MhRepository *self, const char *name, GError **error)
{
    json_auto_t *json = json_pack("{sssis[s*]}", "format", FORMAT_NAME, "version", VERSION, "pending", name);
    g_autofree char *line = json_dumps(json, 0);
    g_autoptr(GString) text = g_string_append_c(g_string_new(line), '\n');
    if (!self->store->confirm_lock(self->store, error) ||
        !self->store->replace(self->store, MH_STATE_FILE, text, error))
        return FALSE;
    self->has_state = TRUE;
    g_ptr_array_set_size(self->pending, 0);
    if (name != NULL)
        g_ptr_array_add(self->pending, g_strdup(name));
    return TRUE;
}
