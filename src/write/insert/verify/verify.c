#include "write/insert/verify/verify.h"

#include <stdio.h>

#include "types/sql.h"
#include "write/insert/verify/bson.h"
#include "write/insert/verify/constant_columns.h"
#include "write/insert/verify/conversion_sql.h"
#include "write/insert/verify/describe.h"
#include "write/insert/verify/range_check.h"

typedef struct verification {
    const chs_verifier *verifier;
    const chs_insert_plan *plan;
    chs_batch *batch;
    chs_field_mapping mapping;
    char skip_reason[512]; /* why part of the verification was skipped, or empty */
} verification;

/* The INSERT's column list, and the parts of its SELECT ... FROM input(structure). */
typedef struct subquery {
    chs_string_list columns;
    chs_buffer expressions;
    chs_buffer structure;
    chs_buffer condition;
} subquery;

static void free_subquery(subquery *query) {
    chs_string_list_free(&query->columns);
    chs_buffer_free(&query->expressions);
    chs_buffer_free(&query->structure);
    chs_buffer_free(&query->condition);
}

static void set_skip_reason(verification *state, const char *reason) {
    (void)snprintf(state->skip_reason, sizeof state->skip_reason, "%.500s", reason);
}

static chsink_status fail_without_input_function(const verification *state, chsink_error *error) {
    return chs_fail(
        error, CHSINK_ERR_CONFIG,
        "%s: checking or converting these %s records needs input(), which requires "
        "GRANT CREATE TEMPORARY TABLE ON *.* before ClickHouse 26.5, and a profile that "
        "allows INSERT ... SELECT." CHS_VERIFICATION_SUFFIX,
        state->plan->table->qualified_name, state->mapping.traits->name);
}

/* `row_number` is the row of the batch, from 1, or 0 if it is unknown. */
static chsink_status reject_record(const chs_verifier *verifier, int server_code, size_t row_number,
                                   chsink_error *error) {
    chs_session_set_failure(verifier->session, (chs_failure){.scope = CHS_SCOPE_ROW_SYNTAX,
                                                             .row_number = row_number,
                                                             .wrote_nothing = true});
    chs_error_append(error, CHS_VERIFICATION_SUFFIX);
    error->server_code = server_code;
    error->record = 0;
    return error->status = CHSINK_ERR_SERVER;
}

/* If query->structure is empty, sends a plain INSERT into query->columns. */
static chsink_status send_subquery(const verification *state, chs_insert_plan plan, subquery *query,
                                   chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_printf(&sql, "(SELECT %s FROM input(", chs_buffer_get_string(&query->expressions));
    chs_sql_append_literal(&sql, chs_buffer_get_string(&query->structure));
    chs_buffer_printf(&sql, ")%s)", chs_buffer_get_string(&query->condition));
    chs_input_source source = {chs_buffer_get_string(&sql),
                               chs_buffer_get_string(&query->structure)};
    if (query->structure.size > 0) plan.source = &source;
    chs_batch batch = *state->batch;
    batch.column_names = query->columns;
    bool is_out_of_memory = sql.has_failed || query->expressions.has_failed ||
                            query->structure.has_failed || query->condition.has_failed ||
                            query->columns.pointers.has_failed;
    chsink_status status = is_out_of_memory
                               ? chs_fail_no_memory(error)
                               : state->verifier->send(state->verifier->context, &plan, &batch,
                                                       query->condition.size > 0, error);
    chs_buffer_free(&sql);
    return status;
}

static chsink_status check_ranges(verification *state, chsink_error *error) {
    subquery query = {0};
    chs_build_range_check(&state->mapping, &query.structure, &query.condition);
    /* An INSERT needs a column, although the check selects no row. */
    const chs_schema_column *column = state->mapping.fields[0].column;
    chs_string_list_add(&query.columns, column->name);
    chs_append_zero_value(column->type_name, &query.expressions);
    bool is_needed = query.condition.size > 0 || query.condition.has_failed;
    chsink_status status = CHSINK_OK;
    if (is_needed && !chs_can_use_input_function(state->plan)) {
        status = fail_without_input_function(state, error);
    } else if (is_needed) {
        const chs_insert_plan *plan = state->plan;
        chs_insert_plan check = {plan->table, plan->schema, plan->settings, CHS_MODE_DRY_RUN,
                                 .traits = plan->traits};
        status = send_subquery(state, check, &query, error);
    }
    free_subquery(&query);
    /* If a grant is missing, the caller retries without input(). */
    if (status != CHSINK_ERR_SERVER || error->server_code == CHS_CODE_ACCESS_DENIED) return status;
    size_t row_number = chs_session_get_failure(state->verifier->session)->row_number;
    if (chs_explain_range_violation(&state->mapping, &row_number, error))
        return reject_record(state->verifier, CHS_CODE_VALUE_IS_OUT_OF_RANGE, row_number, error);
    /* The reader found a date that does not even fit the check's wider type. */
    if (error->server_code == CHS_CODE_VALUE_IS_OUT_OF_RANGE)
        return reject_record(state->verifier, error->server_code, row_number, error);
    /* Usually the records are malformed, and the insert itself gives a better message. */
    set_skip_reason(state, error->message);
    return CHSINK_OK;
}

static bool needs_conversion(const chs_field_mapping *mapping) {
    bool is_needed = mapping->has_renamed_field;
    for (size_t i = 0; !is_needed && i < mapping->field_count; i++)
        is_needed = chs_needs_conversion(mapping->traits, &mapping->fields[i]);
    return is_needed;
}

static chsink_status send_mapped_fields(verification *state, chsink_error *error) {
    const chs_field_mapping *mapping = &state->mapping;
    const chsink_config *config = chs_session_get_config(state->verifier->session);
    bool should_convert = needs_conversion(mapping) || config->constant_columns != NULL;
    if (should_convert && !chs_can_use_input_function(state->plan))
        return fail_without_input_function(state, error);
    subquery query = {0};
    for (size_t i = 0; i < mapping->field_count; i++) {
        const chs_mapped_field *field = &mapping->fields[i];
        chs_string_list_add(&query.columns, field->column->name);
        if (!should_convert) continue;
        chs_append_field_name(field, &query.structure);
        if (i > 0) chs_buffer_append_byte(&query.expressions, ',');
        chs_append_conversion(mapping, field, &query.structure, &query.expressions);
        if (strcmp(field->name, field->column->name) == 0 &&
            !chs_needs_conversion(mapping->traits, field))
            continue;
        chs_buffer_append_string(&query.expressions, " AS ");
        chs_sql_append_identifier(&query.expressions, field->column->name);
    }
    chsink_status status =
        chs_add_constant_columns(config, mapping, &query.columns, &query.expressions, error);
    if (status == CHSINK_OK) status = send_subquery(state, *state->plan, &query, error);
    free_subquery(&query);
    return status;
}

static chsink_status verify_and_send(verification *state, const chsink_result *description,
                                     chsink_error *error) {
    const chs_verifier *verifier = state->verifier;
    chs_field_source source = state->mapping.traits->field_source;
    /* `error` says why the server cannot read the schema. A plain insert would lack the values. */
    if (description == NULL && chs_session_get_config(verifier->session)->constant_columns != NULL)
        return reject_record(verifier, error->server_code, 0, error);
    if (description == NULL && source != CHS_FIELDS_POSITIONAL && source != CHS_FIELDS_SAMPLED)
        return verifier->send(verifier->context, state->plan, state->batch, false, error);
    chsink_status status = chs_map_fields(&state->mapping, description, error);
    if (status == CHSINK_ERR_BAD_ROW && source == CHS_FIELDS_EXTERNAL) {
        chs_error_prepend(error, "%s: ", state->plan->table->qualified_name);
        return error->status = CHSINK_ERR_SCHEMA;
    }
    if (status == CHSINK_ERR_BAD_ROW)
        return reject_record(verifier, CHS_CODE_INCORRECT_DATA, 0, error);
    CHS_TRY(status);
    if (state->mapping.field_count > 0) CHS_TRY(check_ranges(state, error));
    /* A positional batch keeps its column list, even if a column has since been dropped. */
    if (source == CHS_FIELDS_POSITIONAL || state->mapping.field_count == 0)
        return verifier->send(verifier->context, state->plan, state->batch, false, error);
    return send_mapped_fields(state, error);
}

static bool is_bson(const char *format) {
    return chs_format_find(format).syntax == CHS_SYNTAX_BSON;
}

static chsink_status send_bson(const chs_verifier *verifier, const chs_insert_plan *plan,
                               const chs_batch *batch, chsink_error *error) {
    chs_batch normalized = *batch;
    normalized.body = (chs_buffer){0};
    chsink_status status = chs_normalize_bson(plan->schema, batch, &normalized.body, error);
    if (status == CHSINK_OK)
        status = verifier->send(verifier->context, plan, &normalized, false, error);
    else if (status == CHSINK_ERR_BAD_ROW)
        status = reject_record(verifier, CHS_CODE_INCORRECT_DATA, (size_t)error->record, error);
    chs_buffer_free(&normalized.body);
    return status;
}

bool chs_can_verify_format(const char *format) {
    return is_bson(format) ||
           chs_format_find(format).traits->field_source != CHS_FIELDS_UNAVAILABLE;
}

chsink_status chs_send_verified(const chs_verifier *verifier, const chs_insert_plan *plan,
                                chs_batch *batch, chsink_error *error) {
    CHS_TRY(chs_batch_decode(batch, error));
    if (is_bson(batch->format)) return send_bson(verifier, plan, batch, error);
    const chs_format_traits *traits = chs_format_find(batch->format).traits;
    verification state = {verifier, plan, batch, {traits, plan->schema, .batch = batch}, ""};
    chsink_result *description = NULL;
    chsink_status status = CHSINK_OK;
    if (traits->field_source != CHS_FIELDS_POSITIONAL)
        status = chs_describe_records(verifier->session, traits, batch,
                                      chs_settings_get_view(plan->settings), &description, error);
    if (status == CHSINK_ERR_SERVER && traits->field_source != CHS_FIELDS_SAMPLED)
        set_skip_reason(&state, error->message);
    if (status == CHSINK_OK || status == CHSINK_ERR_SERVER)
        status = verify_and_send(&state, description, error);
    chs_arena_free(&state.mapping.arena);
    chsink_result_free(description);
    if (status != CHSINK_OK || plan->mode != CHS_MODE_STORE || state.skip_reason[0] == '\0' ||
        *verifier->has_warned)
        return status;
    *verifier->has_warned = true;
    chs_log_warning(
        chs_session_get_report(verifier->session),
        "%s: %s records were stored by the server's rules, which can wrap values and drop "
        "fields, because the sink could not verify them. %s",
        plan->table->qualified_name, traits->name, state.skip_reason);
    return CHSINK_OK;
}
