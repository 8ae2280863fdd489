/* main.c: picks the command, reads its flags and runs it. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/nearest.h"
#include "base/thread.h"
#include "cli/command.h"
#include "cli/streams.h"

static const struct command *const COMMANDS[] = {&SERVE_COMMAND, &DEV_COMMAND,   &INIT_COMMAND,
                                                 &CHECK_COMMAND, &LIST_COMMAND,  &CALL_COMMAND,
                                                 &TEST_COMMAND,  &CONFIG_COMMAND};

static const struct command *find_command(const char *word) {
    for (size_t i = 0; word && i < COUNT_OF(COMMANDS); i++)
        if (COMMANDS[i]->name && strcmp(COMMANDS[i]->name, word) == 0)
            return COMMANDS[i];
    return &SERVE_COMMAND;
}

static unsigned flags_of(const struct command *command) {
    return command->flags | FLAG_BIT(FLAG_HELP);
}

static void print_help(const struct command *command) {
    printf("Usage: mcphost %s%s%s [flags]\n\n%s.\n", command->name ? command->name : "",
           command->name ? " " : "", command->arguments, command->summary);
    if (command->details)
        printf("\n%s", command->details);
    for (size_t i = 0, shown = 0; !command->name && i < COUNT_OF(COMMANDS); i++)
        if (COMMANDS[i]->name)
            printf("%s  %-8s%s\n", shown++ ? "" : "\nCommands, each with its own --help:\n",
                   COMMANDS[i]->name, COMMANDS[i]->summary);
    printf("\nFlags:\n");
    options_print_help(stdout, flags_of(command));
    if (!command->name)
        printf("\nEach setting is also a variable: --max-connections is MCPHOST_MAX_CONNECTIONS.\n");
}

/* Whether the first argument is no file, and looks like a command that was mistyped or put after a flag. */
static bool explain_near_command(const struct options *options, struct buffer *error) {
    if (!options->argument_count || access(options->arguments[0], F_OK) == 0)
        return false;
    struct nearest nearest = {.typed = slice_of(options->arguments[0])};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (COMMANDS[i]->name)
            nearest_offer(&nearest, slice_of(COMMANDS[i]->name));
    if (nearest.best.data && slice_equal(nearest.best, nearest.typed))
        buffer_printf(error, "the command \"%s\" must come before any flag", options->arguments[0]);
    else if (nearest.best.data)
        buffer_printf(error, "\"%s\" is neither a command nor a file (did you mean \"%.*s\"?)",
                      options->arguments[0], SLICE_ARGS(nearest.best));
    return nearest.best.data != NULL;
}

/* Other servers are started with one of these words. */
static bool explain_needless_command(const struct options *options, struct buffer *error) {
    static const char *const WORDS[] = {"run", "serve", "start"};
    for (size_t i = 0; options->argument_count && i < COUNT_OF(WORDS); i++) {
        if (strcmp(options->arguments[0], WORDS[i]) == 0 && access(WORDS[i], F_OK) != 0) {
            buffer_printf(error, "serving needs no command; leave out \"%s\"", WORDS[i]);
            return true;
        }
    }
    return false;
}

static bool check_arguments(const struct command *command, const struct options *options,
                            struct buffer *error) {
    if (!command->name && (explain_needless_command(options, error) || explain_near_command(options, error)))
        return false;
    if (options->argument_count > command->max_arguments)
        buffer_printf(error, "unexpected argument \"%s\"; expected %s",
                      options->arguments[command->max_arguments], command->arguments);
    else if (options->argument_count < command->min_arguments)
        buffer_printf(error, "too few arguments; expected %s", command->arguments);
    else
        return true;
    return false;
}

static int run(const struct command *command, int argc, char **argv, struct buffer *error) {
    struct options options;
    if (!options_read(command->passes_words_on ? 1 : argc, argv, flags_of(command), &options, error))
        return EXIT_USAGE;
    if (command->passes_words_on) {
        options.arguments = argv + 1;
        options.argument_count = argc - 1;
    }
    if (options.help) {
        print_help(command);
        return EXIT_SUCCESS;
    }
    if (options.version) {
        puts("mcphost " MCPHOST_VERSION);
        return EXIT_SUCCESS;
    }
    return check_arguments(command, &options, error) ? command->run(&options, error) : EXIT_USAGE;
}

/* Through the log, so that it follows what a script has printed and holds no secret. */
static void report(const struct command *command, int status, struct buffer *error) {
    struct buffer text = {0};
    buffer_printf(&text, "mcphost: %s\n", buffer_string(error));
    if (status == EXIT_USAGE)
        buffer_printf(&text, "Run \"mcphost %s%s--help\" for usage.\n", command->name ? command->name : "",
                      command->name ? " " : "");
    log_print(slice_of(buffer_string(&text)));
    buffer_free(&text);
}

/* glibc returns free memory to the system once there is twice as much as the largest block it has freed.
 * After this one, a request of a few megabytes no longer faults all its pages in afresh. Setting the
 * thresholds with mallopt would stop them from rising further. */
static void raise_trim_threshold(void) {
    void *volatile block = malloc(4 << 20);
    free(block);
}

int main(int argc, char **argv) {
    raise_trim_threshold();
    thread_expect_many();
    streams_fill_gaps();
    signal(SIGPIPE, SIG_IGN);
    const struct command *command = find_command(argc > 1 ? argv[1] : NULL);
    int skipped = command->name ? 1 : 0;
    struct buffer error = {0};
    int status = run(command, argc - skipped, argv + skipped, &error);
    if (error.length || error.failed)
        report(command, status, &error);
    buffer_free(&error);
    return status;
}
