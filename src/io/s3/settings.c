#include "settings.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/environment.h"

#define DEFAULT_PROFILE "default"
#define DEFAULT_REGION "us-east-1"
#define DEFAULT_ATTEMPTS 12
#define MOST_ATTEMPTS 1000

typedef struct {
    char **environment;
    const char *profile;
    GHashTable *values;
} Sources;

static const char *
variable(const Sources *sources, const char *name)
{
    return mh_environment_find(sources->environment, name);
}

static const char *
either(const char *first, const char *second)
{
    return first != NULL ? first : second;
}

static const char *
setting(const Sources *sources, const char *variable_name, const char *key)
{
    return either(variable(sources, variable_name), g_hash_table_lookup(sources->values, key));
}

static char *
find_file(const Sources *sources, const char *variable_name, const char *standard)
{
    const char *path = either(variable(sources, variable_name), standard);
    if (!g_str_has_prefix(path, "~/"))
        return g_strdup(path);
    const char *home = variable(sources, "HOME");
    return g_build_filename(home != NULL ? home : g_get_home_dir(), path + strlen("~/"), NULL);
}

static gboolean
read_profile(Sources *sources, GError **error)
{
    g_autofree char *config = find_file(sources, "AWS_CONFIG_FILE", "~/.aws/config");
    g_autofree char *credentials = find_file(sources, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    gboolean is_default = strcmp(sources->profile, DEFAULT_PROFILE) == 0;
    g_autofree char *section = g_strconcat("profile ", sources->profile, NULL);
    gboolean found = is_default;
    if (is_default && !mh_s3_profile_read(config, DEFAULT_PROFILE, sources->values, &found, error))
        return FALSE;
    if (!mh_s3_profile_read(config, section, sources->values, &found, error))
        return FALSE;
    if (!mh_s3_profile_read(credentials, sources->profile, sources->values, &found, error))
        return FALSE;
    if (!found)
        return mh_fail(error, MH_ERROR_USAGE, "the AWS profile %s is in neither %s nor %s", sources->profile, config,
                       credentials);

    const char *services = g_hash_table_lookup(sources->values, "services");
    g_autofree char *services_section = g_strconcat("services ", services, NULL);
    found = FALSE;
    if (services != NULL && !mh_s3_profile_read(config, services_section, sources->values, &found, error))
        return FALSE;
    return services == NULL || found || mh_fail(error, MH_ERROR_USAGE, "%s has no [%s]", config, services_section);
}

static gboolean
is_visible_ascii(const char *text)
{
    for (; text != NULL && *text != '\0'; text++)
        if (!g_ascii_isgraph(*text))
            return FALSE;
    return TRUE;
}

gboolean
mh_s3_key_check(const MhS3Key *self, GError **error)
{
    if (self->key_id == NULL || self->secret == NULL)
        return mh_fail(error, MH_ERROR_USAGE, "the %s is missing", self->key_id == NULL ? "key's id" : "secret key");
    return (is_visible_ascii(self->key_id) && is_visible_ascii(self->token)) ||
           mh_fail(error, MH_ERROR_USAGE, "the key's id or its token holds a space, a line end or the like");
}

static gboolean
choose_key(MhS3Settings *self, const Sources *sources, GError **error)
{
    MhS3Key *key = &self->key;
    if (!mh_environment_read(sources->environment, "AWS_ACCESS_KEY_ID", &key->key_id, error))
        return FALSE;
    if (!mh_environment_read(sources->environment, "AWS_SECRET_ACCESS_KEY", &key->secret, error))
        return FALSE;
    gboolean is_in_environment = key->key_id != NULL || key->secret != NULL;
    if (is_in_environment && !mh_environment_read(sources->environment, "AWS_SESSION_TOKEN", &key->token, error))
        return FALSE;
    if (is_in_environment && !mh_s3_key_check(key, error))
        return mh_fail_while(error, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    if (is_in_environment)
        return TRUE;

    GHashTable *values = sources->values;
    /* With a role, the profile's own key only serves to assume that role. */
    gboolean is_indirect = g_hash_table_contains(values, "role_arn") || g_hash_table_contains(values, "sso_role_name");
    if (!is_indirect)
        *key = (MhS3Key){ .key_id = g_strdup(g_hash_table_lookup(values, "aws_access_key_id")),
                          .secret = g_strdup(g_hash_table_lookup(values, "aws_secret_access_key")),
                          .token = g_strdup(g_hash_table_lookup(values, "aws_session_token")) };
    if (key->key_id != NULL || key->secret != NULL)
        return mh_s3_key_check(key, error) || mh_fail_while(error, "the AWS profile %s", sources->profile);
    self->key_command = is_indirect ? NULL : g_strdup(g_hash_table_lookup(values, "credential_process"));
    return self->key_command != NULL ||
           mh_fail(error, MH_ERROR_USAGE,
                   "there are no credentials for S3 in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, nor in the AWS "
                   "profile %s. For a role or SSO, use a profile of its own with: credential_process = aws configure "
                   "export-credentials --profile OTHER --format process",
                   sources->profile);
}

static gboolean
take_endpoint(MhS3Settings *self, const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri != NULL ? g_uri_get_scheme(uri) : "";
    const char *host = uri != NULL ? g_uri_get_host(uri) : NULL;
    /* It is not shown, as it may hold a password. */
    if ((strcmp(scheme, "https") != 0 && strcmp(scheme, "http") != 0) || host == NULL || !mh_is_word(host, "-._:") ||
        g_uri_get_userinfo(uri) != NULL || g_uri_get_query(uri) != NULL || !is_visible_ascii(g_uri_get_path(uri)))
        return mh_fail(error, MH_ERROR_USAGE,
                       "the endpoint of S3 (AWS_ENDPOINT_URL, or endpoint_url in the profile) must have the form "
                       "https://HOST or http://HOST:PORT");
    GString *authority = g_string_new(NULL);
    g_string_printf(authority, strchr(host, ':') != NULL ? "[%s]" : "%s", host);
    int port = g_uri_get_port(uri);
    if (port > 0 && port != (strcmp(scheme, "https") == 0 ? 443 : 80))
        g_string_append_printf(authority, ":%d", port);
    const char *path = g_uri_get_path(uri);
    self->scheme = g_strdup(scheme);
    self->host = g_string_free(authority, FALSE);
    self->base_path = g_strndup(path, strlen(path) - (gsize)g_str_has_suffix(path, "/"));
    return TRUE;
}

static gboolean
choose_address(MhS3Settings *self, const Sources *sources, const char *bucket, GError **error)
{
    self->region = g_strdup(either(variable(sources, "AWS_REGION"),
                                   either(setting(sources, "AWS_DEFAULT_REGION", "region"), DEFAULT_REGION)));
    if (!mh_is_word(self->region, "-_"))
        return mh_fail(error, MH_ERROR_USAGE, "'%s' is no region of S3", self->region);

    const char *own = either(either(variable(sources, "AWS_ENDPOINT_URL_S3"), variable(sources, "AWS_ENDPOINT_URL")),
                             either(g_hash_table_lookup(sources->values, "s3.endpoint_url"),
                                    g_hash_table_lookup(sources->values, "endpoint_url")));
    g_autofree char *amazon = g_strdup_printf("https://s3.%s.amazonaws.com%s", self->region,
                                              g_str_has_prefix(self->region, "cn-") ? ".cn" : "");
    if (!take_endpoint(self, either(own, amazon), error))
        return FALSE;

    /* Amazon's certificate does not cover a name with dots. */
    gboolean fits_host = bucket[strspn(bucket, G_CSET_a_2_z G_CSET_DIGITS "-")] == '\0';
    const char *style = either(g_hash_table_lookup(sources->values, "s3.addressing_style"), "auto");
    gboolean in_host = strcmp(style, "virtual") == 0 || (strcmp(style, "path") != 0 && own == NULL && fits_host);
    char **part = in_host ? &self->host : &self->base_path;
    g_autofree char *plain = *part;
    *part = in_host ? g_strconcat(bucket, ".", plain, NULL) : g_strconcat(plain, "/", bucket, NULL);
    return TRUE;
}

gboolean
mh_s3_settings_read(MhS3Settings *self, char **environment, const char *bucket, GError **error)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Sources sources = { .environment = environment, .values = values };
    sources.profile =
        either(variable(&sources, "AWS_PROFILE"), either(variable(&sources, "AWS_DEFAULT_PROFILE"), DEFAULT_PROFILE));
    if (!read_profile(&sources, error))
        return FALSE;
    if (!choose_key(self, &sources, error))
        return FALSE;
    if (!choose_address(self, &sources, bucket, error))
        return FALSE;
    self->ca_bundle = g_strdup(setting(&sources, "AWS_CA_BUNDLE", "ca_bundle"));

    const char *text = setting(&sources, "AWS_MAX_ATTEMPTS", "max_attempts");
    guint64 attempts = DEFAULT_ATTEMPTS;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, MOST_ATTEMPTS, &attempts, NULL))
        return mh_fail(error, MH_ERROR_USAGE, "AWS_MAX_ATTEMPTS, or max_attempts, takes 1 to %d, not '%s'",
                       MOST_ATTEMPTS, text);
    self->attempts = (guint)attempts;
    return TRUE;
}

void
mh_s3_key_clear(MhS3Key *self)
{
    g_clear_pointer(&self->key_id, g_free);
    g_clear_pointer(&self->secret, g_free);
    g_clear_pointer(&self->token, g_free);
}

void
mh_s3_settings_clear(MhS3Settings *self)
{
    mh_s3_key_clear(&self->key);
    g_free(self->region);
    g_free(self->scheme);
    g_free(self->host);
    g_free(self->base_path);
    g_free(self->ca_bundle);
    g_free(self->key_command);
}
