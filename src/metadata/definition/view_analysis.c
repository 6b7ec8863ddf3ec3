#include "metadata/definition/view_analysis.h"

#include "metadata/definition/key_analysis.h"

enum { MAX_SUBQUERY_DEPTH = 32 };

typedef enum clause { SELECT_LIST, FROM_CLAUSE, OTHER_CLAUSE } clause;

typedef struct query_level {
    int depth; /* of the parentheses around it */
    clause clause;
    bool is_tainted; /* the current item of its select list is not deterministic */
} query_level;

/* Tracks the clause of each token in a SELECT and its subqueries. WITH counts as a select list. */
typedef struct query_scanner {
    chs_sql_lexer lexer;
    query_level levels[MAX_SUBQUERY_DEPTH];
    size_t level_index;
    chs_sql_token previous_token;
} query_scanner;

static query_level *get_level(query_scanner *scanner) {
    return &scanner->levels[scanner->level_index];
}

static bool is_at_keyword(query_scanner *scanner, const char *keyword) {
    return chs_sql_token_is_keyword(scanner->lexer.token, keyword);
}

static bool is_after_keyword(query_scanner *scanner, const char *keyword) {
    return chs_sql_token_is_keyword(scanner->previous_token, keyword);
}

/* A comma that separates the items of the current clause, not a function's arguments. */
static bool is_at_separator(query_scanner *scanner) {
    return scanner->lexer.depth == get_level(scanner)->depth &&
           chs_sql_token_is_symbol(scanner->lexer.token, ',');
}

static void enter_select(query_scanner *scanner) {
    query_level *outer = get_level(scanner);
    if (scanner->lexer.depth > outer->depth && scanner->level_index + 1 < MAX_SUBQUERY_DEPTH) {
        /* A subquery in a select list reads another table. */
        outer->is_tainted = outer->clause == SELECT_LIST;
        scanner->level_index++;
    }
    *get_level(scanner) = (query_level){scanner->lexer.depth, SELECT_LIST, false};
}

static bool scan_next_token(query_scanner *scanner) {
    scanner->previous_token = scanner->lexer.token;
    if (!chs_sql_lexer_next(&scanner->lexer)) return false;
    while (scanner->level_index > 0 && scanner->lexer.depth < get_level(scanner)->depth)
        scanner->level_index--;
    query_level *level = get_level(scanner);
    bool is_at_level = scanner->lexer.depth == level->depth;
    if (is_at_keyword(scanner, "SELECT") || (is_at_keyword(scanner, "WITH") && !is_at_level))
        enter_select(scanner);
    else if (is_at_level && is_at_keyword(scanner, "FROM"))
        *level = (query_level){level->depth, FROM_CLAUSE, false};
    else if (is_at_level && level->clause == FROM_CLAUSE &&
             (is_at_keyword(scanner, "WHERE") || is_at_keyword(scanner, "GROUP") ||
              is_at_keyword(scanner, "ORDER") || is_at_keyword(scanner, "ARRAY") ||
              is_at_keyword(scanner, "LIMIT") || is_at_keyword(scanner, "SETTINGS")))
        level->clause = OTHER_CLAUSE;
    else if (is_at_level && is_at_keyword(scanner, "JOIN") && !is_after_keyword(scanner, "ARRAY"))
        level->clause = FROM_CLAUSE;
    else if (is_at_separator(scanner))
        level->is_tainted = false;
    return true;
}

/*
 * Returns whether `select` joins another table. Adds to `names` those that cannot belong to a
 * joined table: the aliases of expressions, and the name and alias of the first join's left table.
 */
static bool find_local_names(const char *select, chs_string_list *names) {
    query_scanner scanner = {.lexer = chs_make_sql_lexer(select)};
    chs_string_list left_table = {0};
    bool has_join = false;
    while (scan_next_token(&scanner)) {
        bool is_in_from = get_level(&scanner)->clause == FROM_CLAUSE;
        has_join |= (is_at_keyword(&scanner, "JOIN") && !is_after_keyword(&scanner, "ARRAY")) ||
                    (is_in_from && is_at_separator(&scanner));
        if (!has_join && is_at_keyword(&scanner, "FROM")) chs_string_list_free(&left_table);
        if (is_after_keyword(&scanner, "AS") && !is_in_from)
            chs_sql_token_add_to_list(scanner.lexer.token, names);
        else if (!has_join && is_in_from && scanner.lexer.token.kind == CHS_SQL_NAME)
            chs_sql_token_add_to_list(scanner.lexer.token, &left_table);
    }
    chs_string_list_add_all(names, &left_table);
    chs_string_list_free(&left_table);
    return has_join;
}

/* The server prints keywords in upper case. */
static bool is_upper_case_word(const char *name) {
    return name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '\0';
}

static void add_tainted_aliases(const chs_definition *view, const chs_string_list *local_names,
                                bool has_join, chs_string_list *names) {
    query_scanner scanner = {.lexer = chs_make_sql_lexer(view->select_query)};
    chs_buffer storage = {0};
    while (scan_next_token(&scanner)) {
        query_level *level = get_level(&scanner);
        const char *text = chs_sql_token_to_string(scanner.lexer.token, &storage);
        bool is_name = scanner.lexer.token.kind == CHS_SQL_NAME;
        if (level->clause == FROM_CLAUSE) continue;
        /* ARRAY JOIN and WHERE can define aliases too. */
        if (is_name && level->is_tainted && is_after_keyword(&scanner, "AS") &&
            !chs_string_list_contains(names, text))
            chs_string_list_add(names, text);
        bool is_local = is_name && chs_string_list_contains(local_names, text);
        level->is_tainted |=
            (is_name && chs_string_list_contains(names, text)) ||
            (is_name && has_join && !is_local && !is_upper_case_word(text)) ||
            (!is_local && chs_is_nondeterministic_call(scanner.lexer.token.kind, text, view));
    }
    names->pointers.has_failed |= storage.has_failed;
    chs_buffer_free(&storage);
}

void chs_add_nondeterministic_outputs(const chs_definition *view, const chs_definition *source,
                                      chs_string_list *names) {
    /* A joined table can change between attempts, and any non-local name may be its column. */
    chs_string_list local_names = {0};
    bool has_join = find_local_names(view->select_query, &local_names);
    for (size_t row = 0; row < chsink_result_rows(source->columns); row++)
        chs_string_list_add(&local_names, chs_column_list_get(source->columns, row).name);

    /* An alias can be used before its definition. */
    size_t count = 0;
    do {
        count = chs_string_list_get_count(names);
        add_tainted_aliases(view, &local_names, has_join, names);
    } while (chs_string_list_get_count(names) > count);
    for (size_t row = 0; has_join && row < chsink_result_rows(view->columns); row++)
        if (!chs_string_list_contains(&local_names, chs_column_list_get(view->columns, row).name))
            chs_string_list_add(names, chs_column_list_get(view->columns, row).name);
    names->pointers.has_failed |= local_names.pointers.has_failed;
    chs_string_list_free(&local_names);
}

bool chs_view_may_read_other_tables(const chs_definition *view) {
    chs_string_list names = {0};
    bool may_read = find_local_names(view->select_query, &names);
    query_scanner scanner = {.lexer = chs_make_sql_lexer(view->select_query)};
    size_t from_count = 0;
    for (bool is_after_in = false; scan_next_token(&scanner);) {
        from_count += is_at_keyword(&scanner, "FROM");
        if (chs_sql_token_is_symbol(scanner.lexer.token, '(')) continue;
        may_read |= is_after_in && scanner.lexer.token.kind == CHS_SQL_NAME;
        is_after_in = is_at_keyword(&scanner, "IN");
    }
    may_read |= from_count > 1 || names.pointers.has_failed;
    chs_string_list_free(&names);
    return may_read;
}
