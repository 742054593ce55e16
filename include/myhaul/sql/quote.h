/* Puts names and values into SQL, so that they stay data. */
#pragma once

#include "myhaul/base/error.h"

/* Under this mode a server takes all that another has held. */
#define MH_SQL_MODE "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"

void mh_sql_append_name(GString *out, const char *name);
/* A quoted string, for a session that has backslash escapes. */
void mh_sql_append_string(GString *out, const char *data, gsize length);
/* X'…', with an introducer unless `charset` is NULL. */
void mh_sql_append_hex(GString *out, const char *charset, const char *data, gsize length);
/* `a`,`b` */
void mh_sql_append_columns(GString *out, const GPtrArray *columns);
/* Like printf, with only these: %s text as it is, %N a name, %S a string, %O an MhObject, %U a guint64. */
char *mh_sql(const char *format, ...);
void mh_sql_append(GString *out, const char *format, ...);
void mh_sql_append_valist(GString *out, const char *format, va_list arguments);
/* `user`@`host`, or `role` */
void mh_sql_append_account(GString *out, const char *user, const char *host);
/* Makes the name of a trigger or a constraint, which is unique in a database, the table's own: "t_check" of t becomes
 * "copy_check", and "check" becomes "check_copy". `old_table` may be NULL. */
char *mh_name_for_table(const char *name, const char *old_table, const char *new_table);
