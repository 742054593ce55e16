/* The completions for bash, zsh and fish. */
#include "manual.h"

#include "myhaul/base/bytes.h"

typedef enum {
    VALUE_NONE, /* or one that must be joined to the option */
    VALUE_CHOICE,
    VALUE_PATH,
    VALUE_HOST,
    VALUE_OTHER,
} ValueKind;

/* How each shell is told to complete a value that is no choice. */
static const struct {
    const char *bash, *zsh, *fish;
} completers[] = {
    [VALUE_NONE] = { .zsh = "", .fish = "" },
    [VALUE_PATH] = { .bash = "compopt -o default", .zsh = ":value:_files", .fish = " -r -F" },
    [VALUE_HOST] = { .bash = "source=(-A hostname)",
                     .zsh = ":value:_hosts",
                     .fish = " -x -a '(__fish_print_hostnames)'" },
    [VALUE_OTHER] = { .bash = ":", .zsh = ":value: ", .fish = " -x" },
};

static ValueKind
value_kind(const MhOption *option)
{
    static const char *const paths[] = { "FILE", "PATH", "DIR", "DEST", "DUMP", NULL };
    if (option->type == MH_OPTION_FLAG || option->type == MH_OPTION_PASSWORD)
        return VALUE_NONE;
    if (option->type == MH_OPTION_CHOICE)
        return VALUE_CHOICE;
    if (mh_name_index(paths, option->placeholder) >= 0)
        return VALUE_PATH;
    return g_str_equal(option->placeholder, "HOST") ? VALUE_HOST : VALUE_OTHER;
}

static char *
join_choices(const MhOption *option)
{
    return option->choices != NULL ? g_strjoinv(" ", (char **)option->choices) : NULL;
}

/* Its first sentence, with a backslash before each character of `special`, and with `quote` in place of a '. */
static char *
shorten(const char *summary, const char *special, const char *quote)
{
    GString *text = g_string_new(NULL);
    for (const char *c = summary; *c != '\0' && !g_str_has_prefix(c, ". "); c++) {
        if (*c == '\'')
            g_string_append(text, quote);
        else
            g_string_append_printf(text, strchr(special, *c) != NULL ? "\\%c" : "%c", *c);
    }
    return g_string_free(text, FALSE);
}

/* Bash splits --format=csv into three words. */
static const char bash_frame[] =
    "# shellcheck shell=bash\n"
    "_myhaul() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local words=() source=()\n"
    "    if [[ $current == = ]]; then\n"
    "        current=\n"
    "    elif [[ $previous == = ]]; then\n"
    "        previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    if [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then\n"
    "        previous=--\n"
    "    fi\n"
    "    case $previous in\n"
    "    --) compopt -o default -o bashdefault ;;\n"
    "%s"
    "    *)\n"
    "        case $((COMP_CWORD > 1))${COMP_WORDS[1]} in\n"
    "%s"
    "        esac\n"
    "        ;;\n"
    "    esac\n"
    "    mapfile -t COMPREPLY < <(compgen \"${source[@]}\" -W \"${words[*]}\" -- \"$current\")\n"
    "}\n"
    "complete -F _myhaul myhaul\n";

static void
append_bash_value(GString *cases, const MhOption *option)
{
    g_autofree char *choices = join_choices(option);
    g_string_append_printf(cases, "    --%s", option->name);
    if (option->letter != '\0')
        g_string_append_printf(cases, " | -%c", option->letter);
    if (choices != NULL)
        g_string_append_printf(cases, ") words=(%s) ;;\n", choices);
    else
        g_string_append_printf(cases, ") %s ;;\n", completers[value_kind(option)].bash);
}

char *
mh_complete_bash(void)
{
    g_autoptr(GString) values = g_string_new(NULL);
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        if (value_kind(option) != VALUE_NONE)
            append_bash_value(values, option);
    g_autoptr(GString) words = g_string_new("        0*) words=(--help --version");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        g_string_append_printf(words, " %s", command->name);
    for (const MhCommand *command = mh_commands; command->name != NULL; command++) {
        g_string_append_printf(words, ") ;;\n        1%s) words=(", command->name);
        for (const MhOption *option = mh_options; option->name != NULL; option++)
            if (mh_option_is_shown(option, command->id))
                g_string_append_printf(words, " --%s", option->name);
    }
    return g_strdup_printf(bash_frame, values->str, g_string_append(words, ") ;;\n")->str);
}

static void
append_zsh_option(GString *script, const MhOption *option)
{
    ValueKind kind = value_kind(option);
    g_autofree char *summary = shorten(option->summary, "\\[]:", "'\\''");
    g_autofree char *choices = join_choices(option);
    g_string_append(script, option->type == MH_OPTION_LIST ? " \\\n        '*'" : " \\\n        ");
    if (option->letter != '\0')
        g_string_append_printf(script, "{-%c%s,", option->letter, kind != VALUE_NONE ? "+" : "");
    g_string_append_printf(script, "--%s%s%s'[%s]", option->name, kind != VALUE_NONE ? "=" : "",
                           option->letter != '\0' ? "}" : "", summary);
    if (choices != NULL)
        g_string_append_printf(script, ":value:(%s)", choices);
    else
        g_string_append(script, completers[kind].zsh);
    g_string_append_c(script, '\'');
}

char *
mh_complete_zsh(void)
{
    GString *script = g_string_new("#compdef myhaul\n\nif ((CURRENT == 2)); then\n    local -a names=(\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++) {
        g_autofree char *summary = shorten(command->summary, "", "'\\''");
        g_string_append_printf(script, "        '%s:%s'\n", command->name, summary);
    }
    g_string_append(script, "    )\n    _describe command names\n    return\nfi\n\n"
                            "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++) {
        g_string_append_printf(script, "%s)\n    _arguments -s -S%s", command->name,
                               command->runs_program ? " '*::command:_normal'" : "");
        for (const MhOption *option = mh_options; option->name != NULL; option++)
            if (mh_option_is_shown(option, command->id))
                append_zsh_option(script, option);
        g_string_append(script, "\n    ;;\n");
    }
    return g_string_free(g_string_append(script, "esac\n"), FALSE);
}

static void
append_fish_option(GString *script, const MhOption *option)
{
    g_autofree char *summary = shorten(option->summary, "\\", "\\'");
    g_autofree char *choices = join_choices(option);
    g_string_append(script, "complete -c myhaul -n '__myhaul_runs");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++)
        if (mh_option_is_shown(option, command->id))
            g_string_append_printf(script, " %s", command->name);
    g_string_append_printf(script, "' -l %s -d '%s'", option->name, summary);
    if (option->letter != '\0')
        g_string_append_printf(script, " -s %c", option->letter);
    if (choices != NULL)
        g_string_append_printf(script, " -x -a '%s'\n", choices);
    else
        g_string_append_printf(script, "%s\n", completers[value_kind(option)].fish);
}

char *
mh_complete_fish(void)
{
    GString *script = g_string_new("function __myhaul_runs\n    set -l words (commandline -opc)\n"
                                   "    contains -- \"$words[2]\" $argv\nend\n\ncomplete -c myhaul -f\n");
    for (const MhCommand *command = mh_commands; command->name != NULL; command++) {
        g_autofree char *summary = shorten(command->summary, "\\", "\\'");
        g_string_append_printf(script, "complete -c myhaul -n '__myhaul_runs \"\"' -a %s -d '%s'\n", command->name,
                               summary);
    }
    for (const MhOption *option = mh_options; option->name != NULL; option++)
        append_fish_option(script, option);
    return g_string_free(script, FALSE);
}
