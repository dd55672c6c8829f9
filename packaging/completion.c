#include <string.h>

#include "packaging/manual.h"

/* Follows _warpspy_describe, which sets `flags`, `valued`, `files` and `program` for a command. */
static const char bash_body[] =
    "_warpspy() {\n"
    "    local word=$2 previous=$3 flags='' valued='' files=false program=false i\n"
    "    COMPREPLY=()\n"
    "    if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $previous == help ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$_warpspy_commands\" -- \"$word\")\n"
    "        return\n"
    "    fi\n"
    "    _warpspy_describe \"${COMP_WORDS[1]}\"\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} != -- ]] || flags='' valued=''\n"
    "    done\n"
    "    if [[ $previous == -p || $previous == --pid ]] && [[ $valued ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$(\"$1\" ps --timeout 1 2>/dev/null |\n"
    "            awk '!NF { exit } NR > 1 { print $1 }')\" -- \"$word\")\n"
    "    elif [[ \" $valued \" == *\" $previous \"* ]]; then\n"
    "        compopt -o default 2>/dev/null\n"
    "    elif [[ $word == -* ]] || ! $files; then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$flags $valued\" -- \"$word\")\n"
    "    elif $program && [[ $previous == -- && $word != */* ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "    else\n"
    "        compopt -o default 2>/dev/null\n"
    "    fi\n"
    "}\n"
    "\n"
    "complete -F _warpspy warpspy\n";

/* Whether a usage word, such as "FILE...", stands for something on disk. */
static bool names_path(const char *usage)
{
    return usage && (strstr(usage, "FILE") || strstr(usage, "DIR") || strstr(usage, "OUT"));
}

static bool takes_program(const struct command *command)
{
    return command->arguments && strstr(command->arguments, "PROGRAM");
}

/* "    name|alias)" */
static void put_case(FILE *out, const struct command *command)
{
    fprintf(out, "    %s%s", command->name, command->aliases ? "|" : "");
    for (const char *next = command->aliases; next && *next; next++)
        fputc(*next == ' ' ? '|' : *next, out);
    fputs(")\n", out);
}

static void put_bash_names(FILE *out, const struct command_option *options, bool valued)
{
    option_each (option, options) {
        if (valued != (option->value != NULL))
            continue;
        fprintf(out, " --%s", option->name);
        if (option->letter)
            fprintf(out, " -%c", option->letter);
    }
}

static void put_bash_options(FILE *out, const char *indent, const struct command_option *options)
{
    fprintf(out, "%sflags+='", indent);
    put_bash_names(out, options, false);
    fprintf(out, "'\n%svalued+='", indent);
    put_bash_names(out, options, true);
    fputs("'\n", out);
}

void manual_write_bash(FILE *out)
{
    fputs("# shellcheck shell=bash\n_warpspy_commands='--help --version", out);
    for (const struct command_row *row = command_table; row->command; row++)
        fprintf(out, " %s", row->command->name);
    fputs("'\n\n_warpspy_describe() {\n", out);
    put_bash_options(out, "    ", command_common_options);
    fputs("    case $1 in\n", out);
    for (const struct command_row *row = command_table; row->command; row++) {
        put_case(out, row->command);
        put_bash_options(out, "        ", row->command->options);
        if (takes_program(row->command))
            fputs("        files=true program=true\n", out);
        else if (names_path(row->command->arguments))
            fputs("        files=true\n", out);
        fputs("        ;;\n", out);
    }
    fprintf(out, "    esac\n}\n\n%s", bash_body);
}

/* For use between single quotes, in a specification of _arguments or _describe. */
static void put_zsh_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\'", out);
        else if (strchr("[]:\\", *text))
            fputc('\\', out);
        fputc(*text == '\n' ? ' ' : *text, out);
    }
}

static void put_zsh_options(FILE *out, const struct command_option *options)
{
    option_each (option, options) {
        if (option->letter)
            fprintf(out, "            {-%c,--%s}'[", option->letter, option->name);
        else
            fprintf(out, "            '--%s[", option->name);
        put_zsh_text(out, option->help);
        fputc(']', out);
        if (option->value) {
            fputc(':', out);
            put_zsh_text(out, option->value);
            fputs(names_path(option->value) ? ":_files" : ": ", out);
        }
        fputs("' \\\n", out);
    }
}

static const char *zsh_arguments(const struct command *command)
{
    if (takes_program(command))
        return "*:::program:_normal";
    return names_path(command->arguments) ? "*:file:_files" : "*: : ";
}

void manual_write_zsh(FILE *out)
{
    fputs("#compdef warpspy\n\nif ((CURRENT == 2)); then\n    local -a entries=(\n", out);
    for (const struct command_row *row = command_table; row->command; row++) {
        fprintf(out, "        '%s:", row->command->name);
        put_zsh_text(out, row->command->summary);
        fputs("'\n", out);
    }
    fputs("    )\n    _describe command entries\n    return\nfi\n\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    for (const struct command_row *row = command_table; row->command; row++) {
        put_case(out, row->command);
        fputs("        _arguments -S \\\n", out);
        put_zsh_options(out, command_common_options);
        put_zsh_options(out, row->command->options);
        fprintf(out, "            '%s'\n        ;;\n", zsh_arguments(row->command));
    }
    fputs("esac\n", out);
}
