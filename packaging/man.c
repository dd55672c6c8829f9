#include <string.h>

#include "packaging/manual.h"

static const char opening[] =
    ".TH WARPSPY 1 \"\" \"warpspy " WARPSPY_VERSION "\"\n"
    ".SH NAME\n"
    "warpspy \\- say why a CUDA job hangs, without ptrace\n"
    ".SH SYNOPSIS\n"
    ".B warpspy run\n"
    "[\\fIOPTION\\fR...] \\-\\- \\fIPROGRAM\\fR [\\fIARGUMENT\\fR...]\n"
    ".br\n"
    ".B warpspy\n"
    "\\fICOMMAND\\fR [\\fIOPTION\\fR...] [\\fIARGUMENT\\fR...]\n"
    ".SH DESCRIPTION\n"
    "\\fBwarpspy run\\fR starts a program with the agent, \\fIlibwarpspy.so\\fR, preloaded.\n"
    "The other commands ask that agent, over a Unix socket, to dump warps, stop at\n"
    "breakpoints and read the GPU's state.\n"
    "When a job hangs, \\fBwarpspy dump\\fR names the cause and lets the job carry on.\n"
    ".SH OPTIONS\n"
    "Every command takes these.\n";

static const char closing[] =
    ".SH EXIT STATUS\n"
    "0 done, 1 failed, 2 wrong usage, 3 no agent found, 4 timed out.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n"
    ".B WARPSPY_DIR\n"
    "The socket directory. The default is one for each user under \\fI/tmp\\fR, else\n"
    "\\fI/dev/shm\\fR.\n"
    ".PP\n"
    "Each option of \\fBrun\\fR has a variable that the agent reads; \\fIconfiguration.md\\fR\n"
    "lists them.\n"
    ".SH SEE ALSO\n"
    "The full manual is in \\fIshare/doc/warpspy/docs\\fR under the prefix of this installation.\n";

static void put_escaped(FILE *out, const char *text)
{
    bool line_start = true;
    for (; *text; text++) {
        if (line_start && (*text == '.' || *text == '\''))
            fputs("\\&", out);
        if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '-')
            fputs("\\-", out);
        else
            fputc(*text, out);
        line_start = *text == '\n';
    }
}

static void put_line(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_escaped(out, text);
    fprintf(out, "%s\n", after);
}

static void put_options(FILE *out, const struct command_option *options)
{
    option_each (option, options) {
        fputs(".TP\n\\fB", out);
        if (option->letter)
            fprintf(out, "\\-%c\\fR, \\fB", option->letter);
        fputs("\\-\\-", out);
        put_escaped(out, option->name);
        put_line(out, option->value ? " \\fI" : "", option->value ? option->value : "", "\\fR");
        put_line(out, "", option->help, "");
    }
}

static void put_command(FILE *out, const struct command *command)
{
    fprintf(out, ".TP\n\\fB%s\\fR", command->name);
    put_line(out, command->arguments ? " " : "", command->arguments ? command->arguments : "", "");
    put_line(out, "", command->summary, ".");
    if (command->aliases)
        put_line(out, "Short for it: \\fB", command->aliases, "\\fR.");
    if (command->details) /* its author has wrapped and aligned it */
        put_line(out, ".IP\n.nf\n", command->details, "\n.fi");
    if (command->options) {
        fputs(".RS\n", out);
        put_options(out, command->options);
        fputs(".RE\n", out);
    }
}

void manual_write_man(FILE *out)
{
    fputs(opening, out);
    put_options(out, command_common_options);
    fputs(".SH COMMANDS\n", out);
    const char *section = "";
    for (const struct command_row *row = command_table; row->command; row++) {
        if (strcmp(section, row->section) != 0)
            put_line(out, ".SS ", row->section, "");
        section = row->section;
        put_command(out, row->command);
    }
    fputs(closing, out);
}
