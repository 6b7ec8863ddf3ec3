#include <stdatomic.h>
#include <stdlib.h>

#include "format/expression/node.h"
#include "types/sql_lexer.h"

/* Splits `sql` into its items, inside any parentheses or tuple() that enclose all of them. */
static void split_items(const char *sql, chs_string_list *items) {
    chs_sql_lexer lexer = chs_make_sql_lexer(sql);
    chs_sql_token first = chs_sql_lexer_peek(&lexer);
    if (first.kind == CHS_SQL_FUNCTION && chs_has_prefix(first.text.data, "tuple("))
        (void)chs_sql_lexer_next(&lexer);
    if (chs_sql_lexer_accept_symbol(&lexer, '(')) {
        chs_sql_lexer_read_list(&lexer, items);
        if (chs_sql_lexer_accept_symbol(&lexer, ')') && chs_sql_lexer_is_at_end(&lexer)) return;
        chs_string_list_free(items);
    }
    lexer = chs_make_sql_lexer(sql);
    chs_sql_lexer_read_list(&lexer, items);
}

/* The column that `sql` consists of, or NULL. */
static const chs_schema_column *find_plain_column(chs_compiler *compiler, const char *sql) {
    chs_sql_lexer lexer = chs_make_sql_lexer(sql);
    if (!chs_sql_lexer_next(&lexer) || lexer.token.kind != CHS_SQL_NAME ||
        !chs_sql_lexer_is_at_end(&lexer))
        return NULL;
    char *name = chs_compiler_allocate(compiler, lexer.token.text.size + 1);
    if (name == NULL) return NULL;
    (void)chs_sql_token_decode(lexer.token, name);
    return chs_schema_find_column(compiler->key->schema, name);
}

static void compile_item(chs_compiler *compiler, const char *item_sql) {
    chs_key_expression *key = compiler->key;
    char *sql = chs_compiler_allocate(compiler, strlen(item_sql) + 1);
    if (sql == NULL) return;
    memcpy(sql, item_sql, strlen(item_sql) + 1);
    compiler->unsupported_reason = NULL;
    const chs_node *node = chs_compile_expression(compiler, sql);
    chs_key_item item = {.sql = sql, .column = find_plain_column(compiler, sql)};
    bool has_integer_storage =
        node != NULL && chs_node_is_number(node) && node->type.id != CHS_TYPE_FLOAT;
    if (has_integer_storage) {
        item.width = node->type.width;
        item.is_signed = node->type.is_signed;
        item.is_integer = chs_node_is_integer(node);
    }
    if (item.column == NULL && has_integer_storage) {
        chs_vector_push(
            &key->checked_expressions,
            (chs_checked_expression){sql, node, chs_vector_get_count(&key->items), false});
    } else if (item.column == NULL) {
        item.unsupported_reason = node == NULL ? compiler->unsupported_reason
                                               : "its result is not an integer, a date or a time";
        node = NULL;
    }
    chs_vector_push(&key->items, (chs_compiled_item){item, node});
}

chsink_status chs_key_expression_compile(const char *sql, chs_schema *schema,
                                         chs_zone_query zone_query, void *context,
                                         chs_key_expression **key, chsink_error *error) {
    *key = NULL;
    chs_key_expression *new_key = calloc(1, sizeof *new_key);
    if (new_key == NULL) return chs_fail_no_memory(error);
    atomic_init(&new_key->reference_count, 1);
    new_key->schema = chs_schema_retain(schema);
    chs_string_list items = {0};
    split_items(sql, &items);
    chs_compiler compiler = {.key = new_key,
                             .zone_query = zone_query,
                             .context = context,
                             .status = chs_string_list_get_status(&items, error),
                             .error = error};
    for (size_t i = 0; compiler.status == CHSINK_OK && i < chs_string_list_get_count(&items); i++)
        compile_item(&compiler, chs_string_list_get(&items, i));
    chs_string_list_free(&items);
    if (chs_vector_has_failed(&new_key->items) || chs_vector_has_failed(&new_key->columns) ||
        chs_vector_has_failed(&new_key->checked_expressions))
        compiler.status = chs_fail_no_memory(error);
    if (compiler.status == CHSINK_OK)
        *key = new_key;
    else
        chs_key_expression_release(new_key);
    return compiler.status;
}

chs_key_expression *chs_key_expression_retain(chs_key_expression *key) {
    atomic_fetch_add(&key->reference_count, 1);
    return key;
}

void chs_key_expression_release(chs_key_expression *key) {
    if (key == NULL || atomic_fetch_sub(&key->reference_count, 1) > 1) return;
    chs_vector_free(&key->items);
    chs_vector_free(&key->columns);
    chs_vector_free(&key->checked_expressions);
    chs_arena_free(&key->arena);
    chs_schema_release(key->schema);
    free(key);
}

size_t chs_key_expression_get_item_count(const chs_key_expression *key) {
    return chs_vector_get_count(&key->items);
}

const chs_key_item *chs_key_expression_get_item(const chs_key_expression *key, size_t item_index) {
    return &key->items.items[item_index].description;
}

bool chs_node_reads_column(const chs_node *node, const char *name) {
    if (node == NULL) return false;
    if (node->kind == CHS_NODE_COLUMN)
        return strcmp(node->name, name) == 0 ||
               chs_node_reads_column(node->omitted_replacement, name);
    bool is_read = false;
    for (size_t i = 0; !is_read && i < node->argument_count; i++)
        is_read = chs_node_reads_column(node->arguments[i], name);
    return is_read;
}

bool chs_key_expression_reads_column(const chs_key_expression *key, size_t item_index,
                                     const char *name) {
    const chs_compiled_item *item = &key->items.items[item_index];
    return chs_node_reads_column(item->node, name) ||
           (item->description.column != NULL && strcmp(item->description.column->name, name) == 0);
}
