/* chsink options: lists the sink's options, as text or as a Markdown table. */
#include <stdio.h>

#include "commands.h"

exit_code run_options(cli_arguments *arguments) {
    if (arguments->prints_markdown)
        printf("| Option | Type | Default | Meaning |\n|---|---|---|---|\n");
    const chsink_option *option = NULL;
    for (size_t i = 0; (option = chsink_option_at(i)) != NULL; i++) {
        bool has_default = option->default_value != NULL;
        const char *default_value = has_default ? option->default_value : "";
        const char *backquote = has_default ? "`" : "";
        if (arguments->prints_markdown)
            printf("| `%s` | %s | %s%s%s | %s |\n", option->key, option->type, backquote,
                   default_value, backquote, option->help);
        else
            printf("%s (%s%s%s)\n    %s\n", option->key, option->type,
                   has_default ? "; default " : "", default_value, option->help);
    }
    return EXIT_OK;
}
