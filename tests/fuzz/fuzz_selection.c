/* Input: a line for -B, a line for -T, then the file for -O. Every name that is read can be written in backticks,
 * and is then read as the same name. */
#include "fuzz.h"
#include "model/name_list.h"
#include "myhaul/sql/quote.h"

typedef gboolean (*AddFunc)(MhNameList *self, const char *text, GError **error);

static gboolean
add_databases(MhNameList *self, const char *text, GError **error)
{
    return mh_name_list_add(self, MH_OBJECT_DATABASE, text, error);
}

static gboolean
add_tables(MhNameList *self, const char *text, GError **error)
{
    return mh_name_list_add(self, MH_OBJECT_TABLE, text, error);
}

static void
check_name(const MhName *name)
{
    g_autoptr(MhNameList) list = mh_name_list_new();
    g_autofree char *quoted = name->database == NULL ? mh_sql("%N", name->name)
                              : name->name == NULL   ? mh_sql("%N", name->database)
                                                     : mh_sql("%N.%N", name->database, name->name);
    AddFunc add = name->name == NULL ? add_databases : add_tables;
    g_assert_true(add(list, quoted, NULL));
    g_assert_cmpuint(list->names->len, ==, 1);
    g_assert_nonnull(mh_name_list_find(list, name->database, name->name));
}

static void
check_list(AddFunc add, const char *text)
{
    g_autoptr(MhNameList) list = mh_name_list_new();
    g_autoptr(GError) error = NULL;
    gboolean added = add(list, text, &error);
    assert_outcome(added, error, MH_ERROR_USAGE);
    /* An empty list would select everything. */
    g_assert_true(!added || add == mh_name_list_add_file || list->names->len > 0);
    for (guint i = 0; i < list->names->len; i++)
        check_name(list->names->pdata[i]);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MhValue text = { (const char *)data, size };
    g_autofree char *databases = take_line(&text);
    g_autofree char *tables = take_line(&text);
    check_list(add_databases, databases);
    check_list(add_tables, tables);

    IN_SANDBOX;
    put_file("omit", text.data, (gssize)text.length);
    check_list(mh_name_list_add_file, "omit");
    return 0;
}
