#include "cli/options/parse.h"
#include "support.h"

static MhConfig *
try_parse(const char *variables, const char *arguments, GError **error)
{
    g_autofree char *line = g_strconcat("myhaul ", arguments, NULL);
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);
    g_auto(GStrv) environment = g_strsplit(variables, " ", -1);
    return mh_config_new(argv, environment, ".", error);
}

static MhConfig *
parse(const char *variables, const char *arguments)
{
    g_autoptr(GError) error = NULL;
    MhConfig *config = try_parse(variables, arguments, &error);
    g_assert_no_error(error);
    return config;
}

static void
test_rank(void)
{
    IN_SANDBOX;
    put_file("my.cnf", "[myhaul-dump]\nuser = file\npassword = file\nhost = file\nssl-mode = disabled\n", -1);
    static const char *const commands[] = { "dump -o x -utyped", "mydumper -o x -u typed" };
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(MhConfig) config = parse("MYHAUL_USER=own MYHAUL_PASSWORD=own MYSQL_PWD=stock MYHAUL_HOST=own "
                                           "MYHAUL_SSL_MODE=required MYHAUL_PORT=",
                                           commands[i]);
        g_assert_cmpstr(config->server.user, ==, "typed");
        g_assert_cmpstr(config->server.password, ==, "own");
        g_assert_cmpstr(config->server.host, ==, "own");
        g_assert_cmpint(config->server.ssl_mode, ==, MH_TLS_REQUIRED);
    }
    g_autoptr(GError) error = NULL;
    g_assert_null(try_parse("MYHAUL_NO_DATA=1", "dump -o x", &error));
    g_assert_error(error, MH_ERROR, MH_ERROR_USAGE);
}

static void
test_a_socket_wins_over_a_files_host(void)
{
    IN_SANDBOX;
    put_file("my.cnf", "[client]\nhost = other\n", -1);
    g_autoptr(MhConfig) config = parse("MYHAUL_SOCKET=s", "dump -o x");
    g_assert_null(config->server.host);
    g_assert_cmpint(config->server.protocol, ==, MH_PROTOCOL_SOCKET);
    g_autoptr(MhConfig) typed = parse("MYHAUL_SOCKET=s", "dump -o x -h typed");
    g_assert_cmpstr(typed->server.host, ==, "typed");
    g_assert_cmpint(typed->server.protocol, !=, MH_PROTOCOL_SOCKET);
}

static void
test_each_server_has_its_own(void)
{
    IN_SANDBOX;
    g_autoptr(MhConfig) config = parse("MYHAUL_PASSWORD=a MYHAUL_TARGET_PASSWORD=b MYHAUL_REPLICATION_PASSWORD=c",
                                       "copy --to mysql://root@db2 --replicate");
    g_assert_cmpstr(config->server.password, ==, "a");
    g_assert_cmpstr(config->target->server.password, ==, "b");
    g_assert_cmpstr(config->replicate.source.password, ==, "c");
    g_autoptr(MhConfig) bare = parse("MYHAUL_PASSWORD=a", "copy --to mysql://root@db2");
    g_assert_cmpstr(bare->target->server.password, ==, "");
}

static void
test_files_as_people_save_them(void)
{
    IN_SANDBOX;
    static const char *const contents[] = { " s#1 ", " s#1 \n", " s#1 \r\n\r\n", "\xef\xbb\xbf s#1 \r\n" };
    for (gsize i = 0; i < G_N_ELEMENTS(contents); i++) {
        put_file("secret", contents[i], -1);
        g_autoptr(MhConfig) config =
            parse(i % 2 ? "MYHAUL_PASSWORD_FILE=secret" : "MYSQL_PWD_FILE=secret", "dump -o x");
        g_assert_cmpstr(config->server.password, ==, " s#1 ");
    }
}

static void
test_mistakes(void)
{
    IN_SANDBOX;
    put_file("empty", "\n", -1);
    put_file("two", "hunter2\nb\n", -1);
    put_file("wide", "h\0u\0", 4);
    static const char *const cases[][2] = {
        { "MYHAUL_PASSWORD_FILE=hunter2", "cannot read the file that MYHAUL_PASSWORD_FILE names: No such file*" },
        { "MYHAUL_PASSWORD_FILE=.", "cannot read * Is a directory" },
        { "MYHAUL_PASSWORD_FILE=empty", "* must hold one line*" },
        { "MYHAUL_PASSWORD_FILE=two", "* must hold one line*" },
        { "MYHAUL_PASSWORD_FILE=wide", "* must hold one line*" },
        { "MYHAUL_PASSWORD_FILE=/dev/zero", "* must hold one line*" },
        { "MYHAUL_USER=a MYHAUL_USER_FILE=two", "MYHAUL_USER and MYHAUL_USER_FILE are both set*" },
        { "MYHAUL_SSL_MODE=on", "MYHAUL_SSL_MODE: --ssl-mode takes *" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(try_parse(cases[i][0], "dump -o x", &error));
        g_assert_null(strstr(error->message, "hunter2"));
        assert_failure(&error, MH_ERROR_USAGE, cases[i][1]);
    }
}

static void
test_slips(void)
{
    IN_SANDBOX;
    g_autoptr(MhConfig) config = parse("MYHAUL_SSLMODE=required MYHAUL_TARGET_PASWORD_FILE=x MYHAUL_THREADS=4 "
                                       "MYHAUL_CACHE=x MYHAUL_SOURCE_1_HOST=x MYHAUL_BINLOG_FILE=x MYHAUL_GTID_SET=x "
                                       "MYHAUL_POSITION_EXACT=1 MYHAUL_TARGET_USER_FILE=x MYHAUL_USER=x",
                                       "dump -o x");
    g_assert_cmpuint(config->warnings->len, ==, 3);
    g_assert_true(g_str_has_suffix(config->warnings->pdata[0], "Did you mean MYHAUL_SSL_MODE?"));
    g_assert_true(g_str_has_suffix(config->warnings->pdata[1], "Did you mean MYHAUL_TARGET_PASSWORD?"));
    g_assert_true(g_str_has_suffix(config->warnings->pdata[2], "Give --threads instead"));
    g_autoptr(MhConfig) version = parse("MYHAUL_PASSWORD_FILE=none", "mydumper --version");
    g_assert_cmpint(version->action, ==, MH_ACTION_VERSION);
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/variables/rank", test_rank);
    g_test_add_func("/variables/a-socket-wins-over-a-files-host", test_a_socket_wins_over_a_files_host);
    g_test_add_func("/variables/each-server-has-its-own", test_each_server_has_its_own);
    g_test_add_func("/variables/files-as-people-save-them", test_files_as_people_save_them);
    g_test_add_func("/variables/mistakes", test_mistakes);
    g_test_add_func("/variables/slips", test_slips);
    return g_test_run();
}
