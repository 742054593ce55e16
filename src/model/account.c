#include "myhaul/model/account.h"

void
mh_account_free(MhAccount *self)
{
    g_free(self->user);
    g_free(self->host);
    g_free(self->plugin);
    g_free(self->definition);
    g_strfreev(self->alterations);
    g_strfreev(self->grants);
    g_strfreev(self->former_grants);
    g_strfreev(self->obstacles);
    g_free(self->password_obstacle);
    g_free(self);
}

GPtrArray *
mh_account_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)mh_account_free);
}

MhAccount *
mh_account_copy(const MhAccount *self)
{
    MhAccount *copy = g_new(MhAccount, 1);
    *copy = (MhAccount){ .user = g_strdup(self->user),
                         .host = g_strdup(self->host),
                         .is_role = self->is_role,
                         .plugin = g_strdup(self->plugin),
                         .definition = g_strdup(self->definition),
                         .alterations = g_strdupv(self->alterations),
                         .grants = g_strdupv(self->grants),
                         .former_grants = g_strdupv(self->former_grants) };
    return copy;
}

char *
mh_account_label(const char *user, const char *host)
{
    return host != NULL ? g_strdup_printf("account %s@%s", user, host) : g_strdup_printf("role %s", user);
}

gboolean
mh_account_is_service_role(const MhAccount *self)
{
    static const char *const roles[] = { "rds_superuser_role",   "AWS_LOAD_S3_ACCESS",
                                         "AWS_SELECT_S3_ACCESS", "AWS_LAMBDA_ACCESS",
                                         "AWS_SAGEMAKER_ACCESS", "AWS_COMPREHEND_ACCESS",
                                         "AWS_BEDROCK_ACCESS",   "cloudsqlsuperuser",
                                         "cloudiamgroup",        NULL };
    return g_strv_contains(roles, self->user);
}
