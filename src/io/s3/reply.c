/* S3's answers, and their XML. */
#include "request.h"

#define DEEPEST_ELEMENT 16

MhS3Reply *
mh_s3_reply_new(void)
{
    MhS3Reply *self = g_new0(MhS3Reply, 1);
    self->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    self->body = g_string_new(NULL);
    self->fields = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void
mh_s3_reply_free(MhS3Reply *self)
{
    g_hash_table_unref(self->headers);
    g_string_free(self->body, TRUE);
    g_ptr_array_unref(self->fields);
    g_free(self);
}

typedef struct {
    GPtrArray *fields;
    GString *path;
    GString *text;
    guint depth;
} Parser;

static void
start_element(G_GNUC_UNUSED GMarkupParseContext *context, const char *name, G_GNUC_UNUSED const char **attributes,
              G_GNUC_UNUSED const char **values, gpointer data, GError **error)
{
    Parser *self = data;
    if (++self->depth > DEEPEST_ELEMENT)
        mh_fail(error, MH_ERROR_FAILED, "it is nested too deeply");
    g_string_append_printf(self->path, "/%s", name);
    g_string_truncate(self->text, 0);
}

static void
end_element(G_GNUC_UNUSED GMarkupParseContext *context, const char *name, gpointer data, G_GNUC_UNUSED GError **error)
{
    Parser *self = data;
    self->depth--;
    g_ptr_array_add(self->fields, g_strdup(self->path->str + 1));
    g_ptr_array_add(self->fields, g_strdup(self->text->str));
    g_string_truncate(self->path, self->path->len - strlen(name) - 1);
    g_string_truncate(self->text, 0);
}

static void
add_text(G_GNUC_UNUSED GMarkupParseContext *context, const char *text, gsize length, gpointer data,
         G_GNUC_UNUSED GError **error)
{
    g_string_append_len(((Parser *)data)->text, text, (gssize)length);
}

gboolean
mh_s3_reply_parse(MhS3Reply *self, const char *document)
{
    static const GMarkupParser events = { .start_element = start_element,
                                          .end_element = end_element,
                                          .text = add_text };
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Parser parser = { .fields = self->fields, .path = path, .text = text };
    g_ptr_array_set_size(self->fields, 0);
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&events, G_MARKUP_TREAT_CDATA_AS_TEXT, &parser, NULL);
    if (!g_markup_parse_context_parse(context, self->body->str, (gssize)self->body->len, NULL))
        return FALSE;
    return g_markup_parse_context_end_parse(context, NULL) && mh_s3_reply_field(self, document) != NULL;
}

const char *
mh_s3_reply_field(const MhS3Reply *self, const char *path)
{
    for (guint i = 0; i < self->fields->len; i += 2)
        if (strcmp(self->fields->pdata[i], path) == 0)
            return self->fields->pdata[i + 1];
    return NULL;
}
